#!/usr/bin/env python3
"""Check what `conformance` does not compare: wording, headers, WebSocket, RBAC. See protocol/README.md."""

import argparse
import base64
import contextlib
import hashlib
import http.client
import http.server
import json
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from common import Json, report
from conformance import CRDS, Client, load_server

PROBES = sorted(Path(__file__).resolve().with_name("protocol").glob("*.json"))
PATIENCE_SECONDS = 15  # the real server remembers a good token for 10
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
TEXT, CLOSE, PING, PONG = 0x81, 0x88, 0x89, 0x8A  # the first byte of a whole frame


class Webhook(http.server.BaseHTTPRequestHandler):
    """Refuses every request, and says at which path it was called."""

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        target = self.requestline.split()[1]  # `self.path` has lost its leading slashes
        status = {"message": f"called at <{target.partition('?')[0]}>"}
        response = {"uid": review.pop("request")["uid"], "allowed": False, "status": status}
        body = json.dumps(review | {"response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def start_webhook() -> tuple[str, str]:
    """Its URL and its certificate in base64. It ends with this process."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        certificate, key = Path(folder, "tls.crt"), Path(folder, "tls.key")
        subprocess.run(
            [
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "rsa:2048",
                "-nodes",
                "-days",
                "1",
                "-subj",
                "/CN=hook",
                "-addext",
                "subjectAltName=IP:127.0.0.1",
                "-addext",
                "basicConstraints=critical,CA:FALSE",
                "-out",
                certificate,
                "-keyout",
                key,
            ],
            check=True,
            capture_output=True,
        )
        tls.load_cert_chain(certificate, key)
        bundle = base64.b64encode(certificate.read_bytes()).decode()
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Webhook)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"https://127.0.0.1:{server.server_port}", bundle


def misses(want: Json, got: Json, path: str) -> Iterator[str]:
    """Where `got` lacks what `want` has. Other keys, other items and the order of items do not matter."""
    if isinstance(want, dict) and isinstance(got, dict):
        for key in want:
            yield from misses(want[key], got.get(key), f"{path}.{key}")
    elif isinstance(want, list) and isinstance(got, list) and want:
        for item in want:
            if all(any(misses(item, other, "")) for other in got):
                yield f"{path}: nothing like {json.dumps(item)} in {json.dumps(got)[:200]}"
    elif type(want) is not type(got) or want != got:
        yield f"{path}: want {json.dumps(want)[:200]}, got {json.dumps(got)[:200]}"


def unsaid(phrases: list[str], text: str, where: str) -> list[str]:
    return [f"{where}: no {phrase!r} in {text[:300]!r}" for phrase in phrases if phrase not in text]


class Probe:
    """One probe's namespace, answers and open watch. The conformance client keeps the first two and clears up."""

    def __init__(self, url: str, token: str, tls: ssl.SSLContext) -> None:
        self.url, self.tls, self.stack = url, tls, contextlib.ExitStack()
        self.client = self.stack.enter_context(contextlib.closing(Client(url, token, tls)))

    def request(self, step: Json) -> tuple[Json, list[str]]:
        method, path = step["request"].split()
        headers = self.client.headers | {"Content-Type": step.get("contentType", "application/json")}
        body = step.get("body", "")
        self.client.connection.request(
            method,
            path,
            (body if isinstance(body, str) else json.dumps(body)).encode(),
            headers | step.get("headers", {}),
        )
        reply = self.client.connection.getresponse()
        answer = json.loads(reply.read())
        if reply.status == 201 and "uid" in answer.get("metadata", {}) and "dryRun" not in path:
            self.client.created.append(path.partition("?")[0] + f"/{answer['metadata']['name']}" * (method == "POST"))
            if path.startswith(CRDS):
                self.client.await_crd(self.client.created[-1], answer)
        message, warnings = str(answer.get("message", "")), reply.getheader("Warning", "")
        if reply.status != step["status"]:
            return answer, [f"status: want {step['status']}, got {reply.status} {message[:200]}"]
        found = [
            *misses(step.get("answer", {}), answer, "answer"),
            *unsaid(step.get("says", []), message, "message"),
            *unsaid(step.get("warns", []), warnings, "Warning"),
        ]
        return answer, found + ([f"Warning: want none, got {warnings}"] if warnings and step.get("warns") == [] else [])

    def upgrade(self, path: str) -> list[str]:
        address, key = urlsplit(self.url), base64.b64encode(secrets.token_bytes(16)).decode()
        link = socket.create_connection((address.hostname, address.port), PATIENCE_SECONDS)
        self.link = self.stack.enter_context(self.tls.wrap_socket(link) if address.scheme == "https" else link)
        self.stream = self.stack.enter_context(self.link.makefile("rb"))
        headers = self.client.headers | {
            "Host": address.netloc,
            "Origin": self.url,
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": 13,
            "Sec-WebSocket-Key": key,
        }
        lines = [f"GET {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        self.link.sendall("\r\n".join(lines).encode())
        status, accept = self.stream.readline().decode(), hashlib.sha1((key + WEBSOCKET_GUID).encode()).digest()
        got = http.client.parse_headers(self.stream)["Sec-WebSocket-Accept"]
        return unsaid([" 101 "], status, "status") or list(misses(base64.b64encode(accept).decode(), got, "accept"))

    def frame(self) -> Json:
        kind, size = self.stream.read(2)
        payload = self.stream.read(int.from_bytes(self.stream.read(2 if size == 126 else 8)) if size > 125 else size)
        return json.loads(payload) if kind == TEXT else {CLOSE: "close", PONG: "pong"}.get(kind, f"frame {kind:#x}")

    def play(self, step: Json) -> list[str]:
        step, answer, deadline = self.client.resolve(step), None, time.monotonic() + PATIENCE_SECONDS
        if "websocket" in step:
            found = self.upgrade(step["websocket"])
        elif "frames" in step:
            if step.get("ping"):
                self.link.sendall(bytes([PING, 0x80]) + secrets.token_bytes(4))  # masked, and empty
            found = [miss for want in step["frames"] for miss in misses(want, self.frame(), "frame")]
        else:
            answer, found = self.request(step)
            while found and step.get("eventually") and time.monotonic() < deadline:
                time.sleep(0.2)
                answer, found = self.request(step)
        self.client.answers.append(answer)
        return found


def run(server: tuple[str, str, ssl.SSLContext], webhook: tuple[str, str], steps: list[Json]) -> list[str]:
    probe, index = Probe(*server), 0
    text = json.dumps(steps).replace("${ns}", probe.client.namespace)
    with probe.stack:
        try:
            probe.client.send("POST", "/api/v1/namespaces", {"metadata": {"name": "${ns}"}})
            for index, step in enumerate(json.loads(text.replace("${hook}", webhook[0]).replace("${ca}", webhook[1]))):
                if found := probe.play(step):
                    return [f"step {index}: {steps[index].get('request', 'WebSocket')}", *found[:5]]
        except Exception as error:  # noqa: BLE001 - a server that hangs up or answers nonsense fails this probe alone
            return [f"step {index}: {error!r}"]
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=PROBES, metavar="FILE")
    parser.add_argument("--only", default="", metavar="SUBSTRING", help="just the probes whose name contains this")
    args = parser.parse_args()
    server, webhook = load_server(), start_webhook()  # the first refuses all but loopback
    every = {name: steps for file in args.files for name, steps in json.loads(file.read_bytes()).items()}
    probes = {name: steps for name, steps in every.items() if args.only in name}
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda steps: run(server, webhook, steps), probes.values()))
    return report(zip(probes, results, strict=True))


if __name__ == "__main__":
    sys.exit(main())
