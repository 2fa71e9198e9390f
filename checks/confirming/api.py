"""A client of the real server, as its administrator."""

import http.client
import json
import ssl
import threading
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, urlencode, urlsplit

from common import Json
from real_apiserver import Server

from . import NotPlayed

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
# The server cuts a generateName to this length, and adds this many characters.
LONGEST_PREFIX, RANDOM_SUFFIX = 58, 5


@dataclass(frozen=True)
class Target:
    api_version: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def parse(cls, target: Json) -> Self:
        return cls(target["apiVersion"], target["kind"], target.get("namespace") or "", target.get("name") or "")

    @classmethod
    def of(cls, manifest: Json) -> Self:
        return cls.parse(
            {**manifest.get("metadata", {}), "apiVersion": manifest["apiVersion"], "kind": manifest["kind"]}
        )

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def is_secret(self) -> bool:
        return (self.api_version, self.kind) == ("v1", "Secret")

    def has_name(self, name: str) -> bool:
        return name.startswith(self.name[:-1]) if self.name.endswith("*") else name == self.name

    def stands_for(self, name: str, generate_name: str) -> bool:
        """A name that the fake generated stands for any name with the same generateName."""
        prefixes = (self.name, self.name[:-RANDOM_SUFFIX])
        return self.has_name(name) or (bool(generate_name) and generate_name[:LONGEST_PREFIX] in prefixes)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


@dataclass(frozen=True)
class Collection:
    """The objects of one resource in one namespace, which is empty if the resource is cluster-scoped."""

    api_version: str
    plural: str
    namespace: str
    has_status: bool = False

    def path(self, name: str = "", subresource: str = "") -> str:
        namespace = self.namespace and f"namespaces/{self.namespace}"
        parts = [root(self.api_version), namespace, self.plural, quote(name, safe=""), subresource]
        return "/".join(part for part in parts if part)


@dataclass(frozen=True)
class Answer:
    code: int
    body: Json

    @property
    def ok(self) -> bool:
        return self.code < 300


def root(api_version: str) -> str:
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"


class Api:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.tls = ssl.create_default_context(cafile=server.certificate)
        self.connection = self.connect()
        self.lock = threading.Lock()  # The proxy's threads look up resources too.
        self.discovered: dict[str, list[Json]] = {}

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(urlsplit(self.server.url).netloc, timeout=70, context=self.tls)

    def send(self, method: str, path: str, body: Json = None, media: str = JSON, **query: str) -> Answer:
        headers = {"Authorization": f"Bearer {self.server.tokens['admin']}", "Accept": JSON, "Content-Type": media}
        request = (method, f"{path}?{urlencode(query)}", None if body is None else json.dumps(body), headers)
        with self.lock:
            try:
                self.connection.request(*request)
                response = self.connection.getresponse()
            except (ConnectionError, ssl.SSLEOFError):  # The server closes a connection that has been idle.
                self.connection.close()
                self.connection.request(*request)
                response = self.connection.getresponse()
            text = response.read()
        is_json = response.getheader("Content-Type", "").startswith(JSON)
        return Answer(response.status, json.loads(text) if is_json else {"message": text.decode(errors="replace")})

    def items(self, path: str, **query: str) -> list[Json]:
        answer = self.send("GET", path, **query)
        if not answer.ok:
            raise NotPlayed(f"listing {path} gave {answer.code}: {answer.body.get('message')}")
        return list(answer.body["items"] or [])

    def collection(self, target: Target) -> Collection | None:
        """None if the kind is not served."""
        if not self.resource(target) and target.api_version:
            self.discovered[target.api_version] = self.send("GET", root(target.api_version)).body.get("resources", [])
        if not (resource := self.resource(target)):
            return None
        has_status = any(it["name"] == f"{resource['name']}/status" for it in self.discovered[target.api_version])
        namespace = (target.namespace or "default") if resource["namespaced"] else ""
        return Collection(target.api_version, resource["name"], namespace, has_status)

    def resource(self, target: Target) -> Json:
        resources = self.discovered.get(target.api_version, [])
        return next((it for it in resources if it["kind"] == target.kind and "/" not in it["name"]), None)

    def get_at(self, collection: Collection, name: str, version: int) -> Json:
        """The object as etcd held it at this resourceVersion, or None. Only a list can ask for the past."""
        query = {"resourceVersion": str(version), "resourceVersionMatch": "Exact"}
        return next(iter(self.items(collection.path(), fieldSelector=f"metadata.name={name}", **query)), None)
