"""Folds a journal's patches into objects, and masks what a server chooses freely in them."""

import re

from common import Json

UNRECORDED = ("uid", "resourceVersion", "creationTimestamp", "managedFields")
ALLOCATED = re.compile(r"clusterIPs?|nodePort|healthCheckNodePort|(.*/)?controller-uid")


def apply_patch(document: Json, patch: list[Json]) -> Json:
    """RFC 6902, for the operations that a diff produces."""
    root = {"": document}
    for operation in patch:
        *parents, key = (part.replace("~1", "/").replace("~0", "~") for part in operation["path"].split("/"))
        holder: Json = root
        for part in parents:
            holder = holder[int(part) if isinstance(holder, list) else part]
        place = key if isinstance(holder, dict) else len(holder) if key == "-" else int(key)
        if operation["op"] == "remove":
            del holder[place]
        elif operation["op"] == "add" and isinstance(holder, list):
            holder.insert(place, operation["value"])
        elif operation["op"] in ("add", "replace"):
            holder[place] = operation["value"]
        else:
            raise ValueError(f"unexpected patch operation {operation['op']}")
    return root.get("")


def masked(value: Json, key: str = "") -> Json:
    if ALLOCATED.fullmatch(key) and value not in ("None", ["None"]):
        return "<allocated>"
    if isinstance(value, dict):
        return {k: masked(v, k) for k, v in value.items()}
    return [masked(item) for item in value] if isinstance(value, list) else value


def comparable(obj: Json) -> Json:
    obj = obj | {"metadata": {k: v for k, v in obj["metadata"].items() if k not in UNRECORDED}}
    return masked(obj | {"status": None} if obj["kind"] == "CustomResourceDefinition" else obj)
