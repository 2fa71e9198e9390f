"""Which of the operator's writes meets which fault."""

import json
import re
import threading
import time
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

from common import Json

from .api import Api, Target

FAULTS = ("conflict", "server-error", "lost-answer", "crash", "stale-read")
PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/[^/]+(?:/namespaces/(?P<namespace>[^/]+)(?=/(?!status$|finalize$)))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+))?"
)
PROTOBUF_PREFIX = b"k8s\0"


@dataclass(frozen=True)
class Address:
    group: str = ""
    namespace: str = ""
    plural: str = ""
    name: str = ""
    is_watch: bool = False
    is_dry_run: bool = False


@dataclass
class Pending:
    fault: str
    target: Target
    skip: int


def address_of(uri: str) -> Address:
    parts = urlsplit(uri)
    if not (match := PATH.match(parts.path)):
        return Address()
    query = parse_qs(parts.query)
    group, namespace, plural, name = (unquote(match[key] or "") for key in ("group", "namespace", "plural", "name"))
    is_watch = query.get("watch", ["0"])[0].lower() not in ("0", "false")
    return Address(group, namespace, plural, name, is_watch, "dryRun" in query)


def protobuf_field(message: bytes, number: int) -> bytes:
    """A string or a message. Kubernetes writes fields in order, and none that we look for comes after a number."""
    while message and message[0] & 7 == 2:
        length, start = 0, 1
        for position, byte in enumerate(message[1:11]):
            length, start = length | (byte & 127) << 7 * position, start + 1
            if byte < 128:
                break
        if message[0] >> 3 == number:
            return message[start : start + length]
        message = message[start + length :]
    return b""


def name_in(body: bytes) -> str:
    """The name or else the generateName in the body of a create."""
    if body.startswith(PROTOBUF_PREFIX):
        # The fields are Unknown.raw, the object's metadata, and then name or generateName.
        metadata = protobuf_field(protobuf_field(body.removeprefix(PROTOBUF_PREFIX), 2), 1)
        return (protobuf_field(metadata, 1) or protobuf_field(metadata, 2)).decode()
    try:
        names = json.loads(body)["metadata"]
        return str(names.get("name") or names["generateName"])
    except (ValueError, KeyError, TypeError):
        return ""


class Faults:
    """The proxy's threads and the play share it."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.lock = threading.Lock()
        self.pending: list[Pending] = []
        self.has_crashed = False  # The operator is yet to be killed.
        self.stale: set[tuple[str, str]] = set()  # The groups and resources whose watch events are held back.
        self.stale_since = 0.0
        self.lag = ""  # The resourceVersion at which lists that accept any are answered.

    def add(self, event: Json) -> None:
        with self.lock:
            self.pending.append(Pending(event["fault"], Target.parse(event["target"]), event.get("skip", 0)))

    def drop_pending(self) -> list[Pending]:
        with self.lock:
            dropped, self.pending = self.pending, []
        return dropped

    def meet(self, address: Address, body: bytes) -> str | None:
        """The fault that this write meets. Those for one object take their turns in order."""
        name = address.name or name_in(body)
        with self.lock:
            pending = next((it for it in self.pending if self.is_aimed_at(it.target, address, name)), None)
            if not pending or address.is_dry_run:
                return None
            if pending.skip:
                pending.skip -= 1
                return None
            self.pending.remove(pending)
            if pending.fault == "stale-read":
                self.stale_since = time.monotonic()
                self.stale.add((address.group, address.plural))
            return pending.fault

    def lagging(self, uri: str) -> str:
        """The list to ask the server for in place of this one."""
        parts, address = urlsplit(uri), address_of(uri)
        query = parse_qs(parts.query)
        if not self.lag or address.name or query.get("resourceVersion") != ["0"]:
            return uri
        with self.lock:
            self.stale_since = time.monotonic()
            self.stale.add((address.group, address.plural))
        query.pop("limit", None)
        query |= {"resourceVersion": [self.lag], "resourceVersionMatch": ["Exact"]}
        return f"{parts.path}?{urlencode(query, doseq=True)}"

    def is_aimed_at(self, target: Target, address: Address, name: str) -> bool:
        if target.group != address.group or not target.has_name(name):
            return False
        collection = self.api.collection(target)
        return collection is not None and (collection.plural, collection.namespace) == (
            address.plural,
            address.namespace,
        )
