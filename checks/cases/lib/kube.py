"""A small Kubernetes client and work queue for the cases. It talks only to the loopback server in $KUBECONFIG."""

import base64
import http.client
import ipaddress
import itertools
import json
import os
import re
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Object = dict[str, Any]

MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"


def _setting(key: str) -> str:
    """The first value of this key in the kubeconfig, which is JSON or simple YAML."""
    found = re.search(rf"""\b{key}["']?:\s*["']?([^\s"',}}]+)""", Path(os.environ["KUBECONFIG"]).read_text())
    return found[1] if found else ""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _tls() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if _setting("insecure-skip-tls-verify") == "true":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    else:
        context.load_verify_locations(cadata=base64.b64decode(_setting("certificate-authority-data")).decode())
    return context


_SERVER = urlsplit(_setting("server"))
if not _is_loopback(_SERVER.hostname or ""):
    sys.exit(f"refusing the server {_SERVER.geturl()!r}: it is not a loopback address")
_TLS = _tls()
HEADERS = {"Authorization": f"Bearer {_setting('token')}", "Accept": "application/json", "User-Agent": "manager/v1"}


class Refused(Exception):
    """The server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status} {message}")
        self.status, self.message = status, message


def _open(method: str, path: str, body: Object | None, content_type: str) -> http.client.HTTPResponse:
    connection = http.client.HTTPSConnection(_SERVER.netloc, context=_TLS)
    payload = None if body is None else json.dumps(body).encode()
    connection.request(method, path, payload, HEADERS | {"Content-Type": content_type})
    response = connection.getresponse()
    if response.status >= 400:
        text = response.read().decode()
        raise Refused(response.status, json.loads(text).get("message", "") if text.startswith("{") else text)
    return response


def request(method: str, path: str, body: Object | None = None, content_type: str = "application/json") -> Object:
    with _open(method, path, body, content_type) as response:
        answer: Object = json.load(response)
    return answer


def watch(collection: str, version: str) -> Iterator[tuple[str, Object]]:
    """The type and object of each event after this resourceVersion."""
    with _open("GET", f"{collection}?watch=true&resourceVersion={version}", None, "application/json") as response:
        for event in map(json.loads, response):
            if event["type"] == "ERROR":
                raise Refused(event["object"]["code"], event["object"]["message"])
            yield event["type"], event["object"]


def get(collection: str, name: str) -> Object | None:
    try:
        return request("GET", f"{collection}/{name}")
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return None


def items(collection: str, labels: str = "") -> list[Object]:
    return list(request("GET", f"{collection}?labelSelector={labels}" if labels else collection)["items"])


def create(collection: str, body: Object) -> Object:
    return request("POST", collection, body)


def get_or_create(collection: str, body: Object) -> Object:
    return get(collection, name_of(body)) or create(collection, body)


def replace(collection: str, body: Object) -> Object:
    return request("PUT", f"{collection}/{name_of(body)}", body)


def set_status(collection: str, live: Object, status: Object) -> Object:
    return request("PUT", f"{collection}/{name_of(live)}/status", live | {"status": status})


def patch(collection: str, name: str, body: Object, content_type: str = MERGE) -> Object:
    return request("PATCH", f"{collection}/{name}", body, content_type)


def delete(collection: str, name: str) -> None:
    """Deletes in the background. An object that is not there is no error."""
    try:
        request("DELETE", f"{collection}/{name}", {"propagationPolicy": "Background"})
    except Refused as refusal:
        if refusal.status != 404:
            raise


def name_of(thing: Object) -> str:
    return str(thing["metadata"]["name"])


def child(owner: Object, name: str, **fields: Any) -> Object:
    """A new object with these top-level fields, whose controller is the owner."""
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    reference |= {"name": name_of(owner), "uid": owner["metadata"]["uid"]}
    return {"metadata": {"name": name, "ownerReferences": [reference]}, **fields}


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _changes(collection: str, synced: threading.Event) -> Iterator[tuple[Object | None, Object | None]]:
    """Each change as (before, after), for ever. Like an informer it lists, watches, and after an error lists again."""
    known: dict[str, Object] = {}
    for attempt in itertools.count():
        try:
            listed = request("GET", f"{collection}?resourceVersion=0")
            old, known = known, {name_of(thing): thing for thing in listed["items"]}
            yield from ((old.get(name), known.get(name)) for name in old | known if old.get(name) != known.get(name))
            synced.set()
            for event, thing in watch(collection, listed["metadata"]["resourceVersion"]):
                before = known.pop(name_of(thing), None)
                if event != "DELETED":
                    known[name_of(thing)] = thing
                yield before, known.get(name_of(thing))
        except (Refused, OSError, http.client.HTTPException) as error:
            print(f"cannot follow {collection}: {error}", file=sys.stderr)
        time.sleep(min(0.5 * 2**attempt, 30))


class Controller:
    """Calls `reconcile` with each object of a collection when it is woken, one at a time.

    `reconcile` may return the seconds after which to call it again. A refusal is retried with a backoff.
    An update wakes the object only if it changes one of the `wake_on` keys of its metadata.
    """

    def __init__(
        self,
        collection: str,
        reconcile: Callable[[Object], float | None],
        wake_on: tuple[str, ...] = ("resourceVersion",),
    ) -> None:
        self._collection, self._reconcile = collection, reconcile
        self._names: set[str] = set()
        self._due: dict[str, float] = {}
        self._changed = threading.Condition()
        self._synced: list[threading.Event] = []

        def on_change(before: Object | None, after: Object | None) -> None:
            keys = ("uid", *wake_on)
            if after and (not before or any(before["metadata"].get(k) != after["metadata"].get(k) for k in keys)):
                self._names.add(name_of(after))
                self._wake(name_of(after))

        self._follow(collection, on_change)

    def owns(self, collection: str) -> "Controller":
        """A change in this collection wakes the object's owners, old and new."""

        def on_change(before: Object | None, after: Object | None) -> None:
            for thing in filter(None, (before, after)):
                for owner in thing["metadata"].get("ownerReferences", []):
                    self._wake(owner["name"])

        self._follow(collection, on_change)
        return self

    def watches(self, collection: str) -> "Controller":
        """A change in this collection wakes every object."""

        def on_change(_before: Object | None, _after: Object | None) -> None:
            for name in sorted(self._names):
                self._wake(name)

        self._follow(collection, on_change)
        return self

    def run(self) -> None:
        """Waits until each collection has been listed, and then reconciles for ever."""
        for synced in self._synced:
            synced.wait()
        failures: dict[str, int] = {}
        while True:
            name = self._next()
            try:
                if (thing := get(self._collection, name)) and (seconds := self._reconcile(thing)):
                    self._wake(name, seconds)
                failures[name] = 0
            except Refused as refusal:
                print(f"retrying {name}: {refusal}", file=sys.stderr)
                failures[name] = failures.get(name, 0) + 1
                self._wake(name, min(0.005 * 2 ** failures[name], 60))

    def _follow(self, collection: str, on_change: Callable[[Object | None, Object | None], None]) -> None:
        synced = threading.Event()
        self._synced.append(synced)

        def loop() -> None:
            for before, after in _changes(collection, synced):
                on_change(before, after)

        threading.Thread(target=loop, daemon=True).start()

    def _wake(self, name: str, seconds: float = 0) -> None:
        """A name is queued once, and the earlier time wins."""
        with self._changed:
            self._due[name] = min(self._due.get(name, float("inf")), time.monotonic() + seconds)
            self._changed.notify()

    def _next(self) -> str:
        with self._changed:
            while (wait := min(self._due.values(), default=time.monotonic() + 3600) - time.monotonic()) > 0:
                self._changed.wait(wait)
            name = min(self._due, key=self._due.__getitem__)
            del self._due[name]
            return name
