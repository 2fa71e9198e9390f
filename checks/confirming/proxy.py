"""A TLS proxy on loopback between the operator and the real server, which makes requests fail."""

import contextlib
import http.client
import json
import select
import ssl
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .api import JSON, Api
from .faults import Address, Faults, address_of

REFUSALS = {
    "conflict": (409, "Conflict", "a passing conflict"),
    "server-error": (500, "InternalError", "a passing error"),
}
OF_ONE_CONNECTION = ("connection", "content-length", "transfer-encoding", "keep-alive", "expect")


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128  # Each informer opens its own connection, and all start at once.

    def __init__(self, api: Api, faults: Faults) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.api, self.faults = api, faults
        # The server's own certificate is valid for loopback, so the operator trusts one authority either way.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(api.server.certificate, api.server.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        self.upstream = self.server.api.connect()
        # Either side may be killed at any time.
        with contextlib.closing(self.upstream), contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        address = address_of(self.path)
        if address.is_watch or "Upgrade" in self.headers:
            self.stream(address)
        else:
            self.path = self.server.faults.lagging(self.path)
            self.answer(*self.forward(self.read_body()))

    def write(self) -> None:
        faults, body = self.server.faults, self.read_body()
        if faults.has_crashed:
            self.refuse(503, "ServiceUnavailable", "the operator has crashed")
        elif (fault := faults.meet(address_of(self.path), body)) in REFUSALS:
            self.refuse(*REFUSALS[fault])
        elif fault in ("lost-answer", "crash"):
            self.forward(body)
            faults.has_crashed |= fault == "crash"
            self.refuse(504, "Timeout", "no answer came")
        else:
            self.answer(*self.forward(body))

    do_POST = do_PUT = do_PATCH = do_DELETE = write

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def forward(self, body: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
        # A connection that is readable between requests was closed by the server for being idle.
        if self.upstream.sock and select.select([self.upstream.sock], [], [], 0)[0]:
            self.upstream.close()
        headers = {key: value for key, value in self.headers.items() if key.lower() not in OF_ONE_CONNECTION}
        self.upstream.request(self.command, self.path, body or None, headers)
        response = self.upstream.getresponse()
        return response.status, response.getheaders(), response.read()

    def answer(self, code: int, headers: list[tuple[str, str]], body: bytes) -> None:
        self.send_response_only(code)
        for key, value in headers:
            if key.lower() not in OF_ONE_CONNECTION:
                self.send_header(key, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, code: int, reason: str, message: str) -> None:
        status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": reason, "message": message}
        self.answer(code, [("Content-Type", JSON)], json.dumps({**status, "code": code}).encode())

    def stream(self, address: Address) -> None:
        """Copies bytes both ways, so that a watch may be in any encoding, or a WebSocket."""
        self.close_connection = True
        if "Upgrade" not in self.headers:
            del self.headers["Connection"]
            self.headers["Connection"] = "close"
        self.upstream.close()
        self.upstream.connect()
        client, server = self.connection, self.upstream.sock
        lines = [self.requestline, *(f"{key}: {value}" for key, value in self.headers.items()), "", ""]
        server.sendall("\r\n".join(lines).encode("latin-1"))
        while True:
            for source in select.select([client, server], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                while source is server and (address.group, address.plural) in self.server.faults.stale:
                    time.sleep(0.02)
                (client if source is server else server).sendall(data)


@contextlib.contextmanager
def proxy(api: Api, faults: Faults) -> Iterator[str]:
    """Gives its URL."""
    with Proxy(api, faults) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            faults.stale.clear()
            server.shutdown()
