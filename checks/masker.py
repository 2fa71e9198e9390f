"""Makes two servers' answers to one conformance case comparable."""

import json
import re

from common import Json

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
TIME_KEYS = {"time", "creationTimestamp", "deletionTimestamp", "lastTransitionTime", "lastPhaseTransitionTime"}


class Masker:
    """Replaces what a server chooses freely with aliases, numbered by first appearance in one case."""

    def __init__(self, case: Json) -> None:
        self.given = set(re.findall(r"[\w.:-]+", json.dumps([step.get("body") for step in case["steps"]])))
        self.seen: dict[str, list[Json]] = {}
        self.uid = ""  # of the object being masked; keys are visited in order, so its metadata comes before its spec

    def alias(self, kind: str, value: Json, scope: str = "") -> str:
        seen = self.seen.setdefault(kind + scope, [])
        if value not in seen:
            seen.append(value)
        return f"<{kind} {seen.index(value) + 1}>"

    def mask(self, value: Json, key: str = "") -> Json:
        if isinstance(value, list):
            if key == "managedFields":
                value = sorted(
                    value, key=lambda e: [e.get(k, "") for k in ("operation", "manager", "apiVersion", "subresource")]
                )
            return [self.mask(item, key) for item in value]
        if isinstance(value, dict):
            if value.get("kind") == "Status" and value.get("status") == "Failure":
                causes = {
                    f"{c.get('field', '')} {c.get('reason', '')}" for c in value.get("details", {}).get("causes", [])
                }
                return {
                    "code": value.get("code"),
                    "reason": value.get("reason", ""),
                    "causes": dict.fromkeys(causes, "present"),
                }
            if "acceptedNames" in value and value.get("conditions"):  # a CRD's controllers race to append these
                value = value | {"conditions": sorted(value["conditions"], key=lambda c: c["type"])}
            if (
                key == "metadata"
                and value.get("generateName")
                and value.get("name")
                and value["name"] not in self.given
            ):
                self.alias("suffix", value["name"])
            if key == "metadata" and value.get("resourceVersion"):
                self.uid = value.get("uid", "")  # a list has none
                value = value | {
                    "resourceVersion": self.alias("version", value["resourceVersion"], self.uid)
                    if self.uid
                    else "<version>"
                }
            return {self.mask(k): self.mask(value[k], k) for k in sorted(value)}
        if not value or str(value) in self.given:
            return value
        if not isinstance(value, str):
            return self.alias("port", value, self.uid) if key in ("nodePort", "healthCheckNodePort") else value
        if key in ("clusterIP", "clusterIPs") and re.fullmatch(r"10\.96\.\d+\.\d+", value):
            return self.alias("ip", value, self.uid)
        if key in TIME_KEYS and TIME.fullmatch(value):
            return "<time>"
        if value in self.seen.get("suffix", []):
            return value[:-5] + self.alias("suffix", value)
        return UUID.sub(lambda m: m[0] if m[0] in self.given else self.alias("uid", m[0]), value)
