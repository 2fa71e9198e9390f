"""Writes a seed corpus for each fuzz target into the given folder, from the repository's traces and fixtures."""

import base64
import gzip
import hashlib
import json
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RULES = "x-kubernetes-validations"
LONGEST_SEED = 8192

Seeds = Iterator[tuple[str, bytes]]


def lines(path: Path) -> list[str]:
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode().splitlines()


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def joined(*parts: str) -> bytes:
    return "\0".join(parts).encode(errors="replace")


def entries(value: Any) -> Iterator[tuple[str, Any]]:
    """Each key and its value, at any depth."""
    if isinstance(value, dict):
        yield from value.items()
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from entries(child)


def without(value: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: child for key, child in value.items() if key not in keys}


def rules(schema: Any, value: Any) -> Seeds:
    """Each rule of a schema, with the part of the value that it judges."""
    for rule in schema.get(RULES, []):
        yield "cel", joined(rule.get("rule", ""), compact(without(schema, RULES)), compact(value))
    for name, child in schema.get("properties", {}).items():
        if isinstance(value, dict) and name in value:
            yield from rules(child, value[name])


def of_object(stored: dict[str, Any]) -> Seeds:
    metadata = without(stored["metadata"], "uid", "resourceVersion")
    yield "managed_fields", joined(compact({**stored, "metadata": metadata}))
    for key, value in entries(stored):
        if key in ("requests", "limits", "hard") and isinstance(value, dict):
            yield from (("quantity", joined(str(amount))) for amount in value.values())
        if key == "matchLabels" and isinstance(value, dict):
            for form in ("{}={}", "{}!={}", "{} in ({},b)", "{} notin ({})", "!{},{}>1"):
                yield "selector", joined(",".join(form.format(*label) for label in value.items()))


def of_case(steps: list[dict[str, Any]]) -> Seeds:
    live = ""
    schemas: list[Any] = []
    for step in steps:
        body, response = step.get("body"), step.get("response") or {}
        if step["method"] == "PATCH" and live:
            yield "patch", joined(compact(body), live)
        for cause in (response.get("details") or {}).get("causes", []) if live else []:
            yield "field_path", joined("." + cause.get("field", "").lstrip("."), live)
        for schema in schemas:
            yield from rules(schema, body)
        if response.get("metadata", {}).get("name"):
            yield from of_object(response)
            schemas += [value for key, value in entries(response) if key == "openAPIV3Schema"]
            metadata = without(response["metadata"], "uid", "resourceVersion", "managedFields")
            live = compact({**response, "metadata": metadata})


def of_flags() -> Seeds:
    yield from (("ignore", joined(rule)) for rule in ("*", "fight:Role/a@.rules[*].a.b", "fight@.rules[0]"))
    yield from (("object_selector", joined(name)) for name in ("pod", "deployment.apps/shop/web"))

    kind = {"group": "", "version": "v1", "kind": "Shelf"}
    shelf, text = "io.k8s.api.core.v1.Shelf", {"type": "string", "default": "a"}
    shelves: dict[str, Any] = {"type": "array", "items": {"$ref": shelf}, "x-kubernetes-list-type": "map"}
    shelves |= {"x-kubernetes-list-map-keys": ["name"], "x-kubernetes-patch-merge-key": "name"}
    fields = {"name": text, "size": {"type": "integer"}, "tags": {"type": "object", "additionalProperties": text}}
    schemas = {
        "io.k8s.api.core.v1.ConfigMap": {"properties": {"shelves": shelves}},
        shelf: {"x-kubernetes-group-version-kind": [kind], "properties": fields},
    }
    paths = {"/api/v1/namespaces/{namespace}/shelves/{name}": {"put": {"x-kubernetes-group-version-kind": kind}}}
    for name in ("ConfigMap", "Shelf"):
        sent = {"apiVersion": "v1", "kind": name, "metadata": {"name": "a", "namespace": "default"}}
        document = {"paths": paths, "components": {"schemas": schemas}}
        yield "openapi", joined(compact(document), compact({**sent, "shelves": [{"name": "b", "size": 1}]}))


def seeds() -> Seeds:
    yield from of_flags()
    for path in ROOT.glob("crates/conformance/cases/*.jsonl"):
        for line in lines(path):
            yield from of_case(json.loads(line.replace("${ns}", "default"))["steps"])

    answers = [json.loads(line) for line in lines(ROOT / "crates/apiserver/fixtures/answers.jsonl.gz")]
    yield from (("protobuf", base64.b64decode(answer["protobuf"])) for answer in answers if answer.get("protobuf"))
    paths = {value for key, value in entries(answers) if key == "jsonPath"}
    for answer in answers:
        if not answer.get("protobuf"):
            shown = {**answer["object"], "metadata": without(answer["object"]["metadata"], "managedFields")}
            yield from (("printer_column", joined(path, compact(shown))) for path in paths)

    log = lines(ROOT / "tests/fixtures/faults.jsonl.gz")
    events = [event for event in map(json.loads, log) if event["verb"] not in ("get", "list", "watch")]
    for first, second in pairwise(events):
        watched = [{"type": "MODIFIED", "object": event.get("responseObject")} for event in (first, second)]
        for records in ([first, second], watched, [{"message": compact(first)}]):
            yield "audit", joined("\n".join(map(compact, records)))
        yield "audit", joined(json.dumps([first], indent=1))

    for pattern in ("traces/*.json", "crates/**/*.yaml", "examples/*/*.yaml", "tests/fixtures/*.yaml"):
        yield from (("yaml", path.read_bytes()) for path in ROOT.glob(pattern))


def main() -> None:
    for target, seed in seeds():
        if len(seed) <= LONGEST_SEED:
            folder = Path(sys.argv[1], target)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main()
