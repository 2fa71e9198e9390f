#!/usr/bin/env python3
"""Hold `sim check --tool flux` to Flux's own package on the real server of KUBECONFIG.

Run it under real_apiserver.py. The releases are those of flux/cases.jsonl, and the deploys of each trace.
"""

import argparse
import contextlib
import json
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import CHECKS, Json, differences, program, report
from objects import apply_patch, comparable

CLUSTER_SCOPED = ("Cluster", "CustomResourceDefinition", "WebhookConfiguration", "Namespace", "Class", "APIService")


def cases() -> Iterator[Json]:
    yield from map(json.loads, (CHECKS / "flux/cases.jsonl").read_text().splitlines())
    for path in sorted((CHECKS.parent / "traces").glob("*.json")):
        wanted: dict[tuple[str, str], Json] = {}
        releases = []
        for event in json.loads(path.read_bytes())["events"]:
            if event.get("verb") == "create" and event["body"]["kind"] == "CustomResourceDefinition":
                wanted[identity(event["body"])] = event["body"]
            elif event["type"] == "deploy":
                wanted |= {identity(obj): obj for obj in event["objects"]}
                releases.append(list(wanted.values()))
        # Under a tool these call for other writers, which the real server lacks.
        if not any(
            word in json.dumps(releases) for word in ("Autoscaler", "aggregationRule", 'VolumeClaim"', "inject-")
        ):
            yield {"name": path.stem, "releases": releases}


def identity(obj: Json) -> tuple[str, str]:
    return obj["kind"], obj["metadata"]["name"]


def write(path: Path, objects: list[Json], namespace: str) -> Path:
    for obj in objects:
        if not any(part in obj["kind"] for part in CLUSTER_SCOPED):
            obj["metadata"]["namespace"] = namespace
    path.write_text("\n---\n".join(map(json.dumps, objects)))
    return path


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def compared(obj: Json) -> Json:
    """With what Flux owns, and without what only a controller writes."""
    entries = obj["metadata"].get("managedFields", [])
    owners = {f"{it['manager']} {it['operation']}": it["fieldsV1"] for it in entries if "subresource" not in it}
    return comparable(obj) | {"status": None, "owners": owners}


def in_journal(journal: Path) -> dict[tuple[str, str], Json]:
    objects: dict[tuple[str, str], Json] = {}
    with contextlib.closing(sqlite3.connect(journal)) as db:
        for kind, name, patch in db.execute("SELECT kind, name, patch FROM writes ORDER BY seq"):
            objects[kind, name] = apply_patch(objects.get((kind, name)), json.loads(patch))
    return objects


def faults(sim: str, flux: str, case: Json, namespace: str, folder: Path) -> Iterator[str]:
    output("kubectl", "create", "namespace", namespace)
    files = [write(folder / f"{number}.yaml", objects, namespace) for number, objects in enumerate(case["releases"])]
    flags: list[str | Path] = ["--tool=flux", "-n", namespace, "--db", folder / "journal.db", "--format=json"]
    if "kubectl" in case:
        live = write(folder / "live.yaml", case["kubectl"], namespace)
        output("kubectl", "apply", "-f", live)
        (folder / "dump.json").write_text(output("kubectl", "get", "-f", live, "-o", "json", "--show-managed-fields"))
        flags += ["--from", folder / "dump.json"]

    failure = "".join(json.loads(output(flux, *files, files[-1]))[-2:])
    findings = json.loads(output(sim, "check", *files, *flags))["runs"][0]["findings"]
    if bool(failure) != any(it["code"] == "rejected" for it in findings):
        yield f"Flux says: {failure[:300] or 'nothing'}"
    ours = in_journal(folder / "journal.db")
    for kind, name in dict.fromkeys(identity(obj) for release in case["releases"] for obj in release):
        real = output("kubectl", "get", kind, name, "-n", namespace, "-o", "json", "--show-managed-fields")
        want, got = (compared(it) if it else None for it in (json.loads(real or "null"), ours.get((kind, name))))
        yield from (f"{kind} {name}: {difference}" for difference in differences(want, got))
    for file in reversed(files):
        output("kubectl", "delete", "--wait=false", "-f", file)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    parser.add_argument("flux", type=program, help="the program in flux/")
    args = parser.parse_args()

    def play(number: int, case: Json) -> tuple[str, list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            return case["name"], list(faults(args.sim, args.flux, case, f"flux-{number}", Path(folder)))

    return report(play(number, case) for number, case in enumerate(cases()))


if __name__ == "__main__":
    sys.exit(main())
