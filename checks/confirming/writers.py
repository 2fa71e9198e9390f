"""The writes of the user, and of a trace's other writers."""

import copy
import time
from collections.abc import Callable
from dataclasses import replace

from common import Json

from . import NotPlayed
from .api import JSON, MERGE_PATCH, Answer, Api, Collection, Target
from .redact import Redactor

USER, SETUP = "user", "sim"
VERBS = {
    "create": ("POST", JSON),
    "update": ("PUT", JSON),
    "apply": ("PATCH", "application/apply-patch+yaml"),
    "merge-patch": ("PATCH", MERGE_PATCH),
    "strategic-patch": ("PATCH", "application/strategic-merge-patch+json"),
    "json-patch": ("PATCH", "application/json-patch+json"),
    "delete": ("DELETE", JSON),
}
CRD = "CustomResourceDefinition"
# The server would call the addresses that these name, and nothing answers there.
CALLED_BY_SERVER = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService")
NOT_NUDGED = ("apiextensions.k8s.io", "admissionregistration.k8s.io")


def wait_for(what: str, is_done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not is_done():
        if time.monotonic() > deadline:
            raise NotPlayed(f"gave up waiting for {what}")
        time.sleep(0.1)


def target_of(write: Json) -> Target:
    return Target.parse(write["target"]) if "target" in write else Target.of(write["body"])


class Writers:
    def __init__(self, api: Api, redactor: Redactor, note: Callable[[str], None]) -> None:
        self.api, self.redactor, self.note = api, redactor, note
        self.inputs: dict[str, Target] = {}  # Those that are nudged, by path.
        # The resourceVersions at which each input was deployed or undeployed.
        self.versions: dict[Target, dict[tuple[str, int], str]] = {}

    def deploy(self, manifests: list[Json]) -> None:
        for manifest in sorted(manifests, key=lambda it: it["kind"] != CRD):
            target = Target.of(manifest)
            if target.kind in CALLED_BY_SERVER:
                self.note(f"left out {target}: the server calls no webhook or extension here")
            elif collection := self.api.collection(target):
                self.apply(target, collection, copy.deepcopy(manifest))
            else:
                self.note(f"left out {target}: {target.api_version} has no such kind")

    def apply(self, target: Target, collection: Collection, manifest: Json) -> None:
        manifest["metadata"].pop("resourceVersion", None)
        if "." in target.group and manifest.get("spec", {}) is None:
            manifest["spec"] = {}  # As in kubebuilder's sample.
        if target.kind == CRD and (manifest["spec"].get("conversion") or {}).get("strategy") == "Webhook":
            del manifest["spec"]["conversion"]
            self.note(f"left out the conversion webhook of {target}")
        if refusal := self.send(USER, "apply", target, manifest):
            raise NotPlayed(f"the input {target} was refused: {refusal}")
        status = manifest.get("status") if collection.has_status and target.kind != CRD else None
        if status and (refusal := self.send(SETUP, "merge-patch", target, {"status": status}, "status")):
            self.note(f"the status of the input {target} was refused: {refusal}")
        if target.group not in NOT_NUDGED:
            self.inputs[collection.path(target.name)] = target

    def undeploy(self, targets: list[Json]) -> list[str]:
        """Returns the refusals."""
        refusals = []
        for target in map(Target.parse, targets):
            if collection := self.api.collection(target):
                self.inputs.pop(collection.path(target.name), None)
            if refusal := self.send(USER, "delete", target):
                refusals.append(f"the delete of {target} was refused: {refusal}")
        return refusals

    def write(self, event: Json) -> list[str]:
        """Returns the refusal, if there is one."""
        target = target_of(event)
        refusal = self.send(event["manager"], event["verb"], target, event.get("body"), event.get("subresource") or "")
        return [f"the write of {event['manager']} to {target} was refused: {refusal}"] if refusal else []

    def version_before_last(self, target: Target) -> str:
        versions = list(self.versions.get(target, {}).values())
        if len(versions) < 2:
            raise NotPlayed(f"{target} has had no earlier version for a cache to show")
        return versions[-2]

    def nudge(self, number: int) -> None:
        for target in self.inputs.values():
            self.send(SETUP, "merge-patch", target, {"metadata": {"annotations": {"reconcile-sim/nudge": str(number)}}})

    def send(self, manager: str, verb: str, target: Target, body: Json = None, subresource: str = "") -> str | None:
        """Returns the refusal, if there is one."""
        if not (collection := self.api.collection(target)):
            return f"{target.api_version} has no such kind"
        if target.name.endswith("*"):
            names = [item["metadata"]["name"] for item in self.api.items(collection.path())]
            target = replace(target, name=next(filter(target.has_name, names), target.name))
        if verb in ("create", "apply"):
            self.make_namespace(collection.namespace)
        answer = self.request(manager, verb, target, collection, copy.deepcopy(body), subresource)
        if not answer.ok:
            return self.redactor.refusal(answer.code, answer.body, target.is_secret)
        if manager == USER and "generation" in (metadata := answer.body.get("metadata", {})):
            versions = self.versions.setdefault(replace(target, namespace=collection.namespace), {})
            versions.setdefault((metadata["uid"], metadata["generation"]), metadata["resourceVersion"])
        if target.kind == CRD and verb != "delete":
            self.wait_until_served(answer.body["spec"])
        return None

    def request(
        self, manager: str, verb: str, target: Target, collection: Collection, body: Json, subresource: str
    ) -> Answer:
        method, media = VERBS[verb]
        path = collection.path("" if verb == "create" and not subresource else target.name, subresource)
        if verb == "delete":
            return self.api.send(method, path, {"propagationPolicy": "Background"})
        if verb in ("create", "update", "apply"):
            body = {"apiVersion": target.api_version, "kind": target.kind, **body}
            body["metadata"] = {**body.get("metadata", {}), "name": target.name, "namespace": collection.namespace}
        if verb == "update" and (live := self.api.send("GET", path)).ok:
            body["metadata"]["resourceVersion"] = live.body["metadata"]["resourceVersion"]
        force = {"force": "true"} if verb == "apply" else {}
        return self.api.send(method, path, body, media, fieldManager=manager, **force)

    def make_namespace(self, name: str) -> None:
        if name and self.api.send("GET", f"/api/v1/namespaces/{name}").code == 404:
            self.api.send("POST", "/api/v1/namespaces", {"metadata": {"name": name}}, fieldManager=SETUP)

    def wait_until_served(self, spec: Json) -> None:
        kind = spec["names"]["kind"]
        served = [Target(f"{spec['group']}/{it['name']}", kind, "", "") for it in spec["versions"] if it["served"]]
        wait_for(f"the kind {kind}", lambda: all(map(self.api.collection, served)))
