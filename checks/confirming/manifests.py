"""Reading manifests and traces."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import yaml  # type: ignore[import-untyped]

from common import Json

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# kubectl keeps a date and a bare `=` as strings.
for tag in ("timestamp", "value"):
    LOADER.add_constructor(f"tag:yaml.org,2002:{tag}", LOADER.construct_scalar)


def documents(text: bytes, source: Path) -> list[Json]:
    try:
        return [json.loads(text)]
    except ValueError:
        pass
    try:
        return [document for document in yaml.load_all(text, LOADER) if document]
    except yaml.YAMLError as error:
        # The error's own text may quote a Secret.
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"{source}:{mark.line + 1 if mark else 1}: this is neither JSON nor YAML") from None


def objects(document: Json, source: Path) -> Iterator[Json]:
    if isinstance(document, dict) and document.get("kind", "").endswith("List") and "items" in document:
        document = document["items"] or []
    if isinstance(document, list):
        for item in document:
            yield from objects(item, source)
    elif isinstance(document, dict) and {"apiVersion", "kind", "metadata"} <= document.keys():
        yield document
    else:
        raise ValueError(f"{source}: a document has no apiVersion, kind or metadata")


def only_lists_files(kustomization: Path) -> bool:
    content: Json = next(iter(documents(kustomization.read_bytes(), kustomization)), {})
    files = {file.name for file in kustomization.parent.iterdir() if file.is_file()}
    listed = {name.removeprefix("./") for name in content.get("resources") or []}
    return bool(content.keys() <= {"apiVersion", "kind", "resources"} and listed <= files)


def read_manifests(path: Path) -> list[Json]:
    """Those of a file, a folder or a kustomization."""
    if path.name in KUSTOMIZATIONS:
        path = path.parent
    if not path.is_dir():
        return list(objects(documents(path.read_bytes(), path), path))
    if any((path / name).is_file() and not only_lists_files(path / name) for name in KUSTOMIZATIONS):
        built = subprocess.run(["kubectl", "kustomize", path.resolve()], capture_output=True, check=False)
        if built.returncode:
            raise ValueError(f"kubectl kustomize {path}: {built.stderr.decode(errors='replace').strip()}")
        return list(objects(documents(built.stdout, path), path))
    files = [file for file in sorted(path.iterdir()) if file.suffix in (".json", ".yaml", ".yml") and file.is_file()]
    return [manifest for file in files if file.name not in KUSTOMIZATIONS for manifest in read_manifests(file)]


def read_events(trace: Path) -> list[Json]:
    """The `files` of each deploy are read into its `objects`."""
    events: list[Json] = documents(trace.read_bytes(), trace)[0]["events"]
    for event in events:
        for file in event.pop("files", []):
            event.setdefault("objects", []).extend(read_manifests(trace.parent / file))
    return events
