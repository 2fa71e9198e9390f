"""Following the real server's audit log."""

import json
from dataclasses import dataclass
from typing import BinaryIO

from common import Json

from .api import Collection, Target
from .redact import Redactor

WRITES = ["create", "update", "patch", "delete", "deletecollection"]
UNREADY = {("Ready", "False"), ("Ready", "Unknown"), ("Available", "False"), ("Progressing", "True")}


def policy(operator: str) -> dict[str, Json]:
    """Everyone's writes, and the operator's reads without their bodies, which would cost most of the CPU."""
    rules = [
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "RequestResponse", "verbs": WRITES},
        {"level": "Metadata", "users": [operator]},
    ]
    options = {"omitStages": ["RequestReceived"], "omitManagedFields": True}
    return {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules, **options}


@dataclass(frozen=True)
class Request:
    step: int
    by_operator: bool
    verb: str
    uri: str
    group: str
    plural: str
    subresource: str
    namespace: str
    name: str
    generate_name: str
    status: Json
    version: int  # The resourceVersion in the answer, or 0.
    version_before: int  # The object's last one in the log before this request, or 0.
    changed: bool

    @property
    def code(self) -> int:
        return int(self.status.get("code", 0))

    @property
    def is_write(self) -> bool:
        return self.verb in WRITES and "dryRun=" not in self.uri

    @property
    def is_creation(self) -> bool:
        return self.changed and self.code == 201 and not self.subresource

    def is_for(self, target: Target, collection: Collection) -> bool:
        # A finding about a request for all namespaces has none.
        namespaces = (collection.namespace, target.namespace)
        is_in_collection = (self.group, self.plural) == (
            target.group,
            collection.plural,
        ) and self.namespace in namespaces
        return is_in_collection and target.stands_for(self.name, self.generate_name)


class AuditLog:
    def __init__(self, file: BinaryIO, operator: str, redactor: Redactor) -> None:
        self.file, self.operator, self.redactor = file, operator, redactor
        self.partial_line = b""
        self.versions: set[int] = set()
        self.last_versions: dict[tuple[str, str, str, str], int] = {}
        self.requests: list[Request] = []  # The operator's.
        self.generate_names: dict[str, str] = {}  # By name.
        self.unready: dict[str, set[tuple[str, str]]] = {}  # The conditions of custom resources, by UID.

    def read(self, step: int) -> list[Request]:
        """Everyone's requests since the last call."""
        *lines, self.partial_line = (self.partial_line + self.file.read()).split(b"\n")
        events = [json.loads(line) for line in lines]
        # A watch is logged when it starts, and again when it ends.
        requests = [
            self.parse(it, step) for it in events if (it["verb"] == "watch") == (it["stage"] == "ResponseStarted")
        ]
        self.requests += [request for request in requests if request.by_operator]
        return requests

    def parse(self, event: Json, step: int) -> Request:
        reference, status = event.get("objectRef", {}), event.get("responseStatus", {})
        sent, answer = (
            it if isinstance(it := event.get(key), dict) else {} for key in ("requestObject", "responseObject")
        )
        group, plural = reference.get("apiGroup", ""), reference.get("resource", "")
        metadata = (sent if answer.get("kind", "Status") == "Status" else answer).get("metadata") or {}
        name = metadata.get("name") or reference.get("name", "")
        generate_name = metadata.get("generateName") or self.generate_names.get(name, "")
        version = int(answer.get("metadata", {}).get("resourceVersion") or 0)
        is_stored = event["verb"] in WRITES and status.get("code", 0) < 300 and "dryRun=" not in event["requestURI"]
        # etcd counts all objects' versions together, so a write that stores nothing gets one that was seen before.
        changed = is_stored and (version not in self.versions if version else event["verb"].startswith("delete"))
        namespace = "" if plural == "namespaces" else reference.get("namespace", "")
        version_before = self.last_versions.get((group, plural, namespace, name), 0)
        if changed and version:
            self.versions.add(version)
            self.last_versions[group, plural, namespace, name] = max(version, version_before)
        if name and generate_name:
            self.generate_names[name] = generate_name
        if (group, plural) == ("", "secrets"):
            self.redactor.learn(sent)
            self.redactor.learn(answer)
        if changed and "." in group and "uid" in metadata:
            self.note_conditions(metadata["uid"], answer.get("status"))
        return Request(
            step=step,
            by_operator=event["user"].get("username") == self.operator,
            verb=event["verb"],
            uri=event["requestURI"],
            group=group,
            plural=plural,
            subresource=reference.get("subresource", ""),
            namespace=namespace,
            name=name,
            generate_name=generate_name,
            status=status,
            version=version,
            version_before=version_before,
            changed=changed,
        )

    def note_conditions(self, uid: str, status: Json) -> None:
        conditions = status.get("conditions") if isinstance(status, dict) else None
        pairs = {(str(it.get("type")), str(it.get("status"))) for it in conditions or [] if isinstance(it, dict)}
        self.unready[uid] = pairs & UNREADY
