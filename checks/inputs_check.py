#!/usr/bin/env python3
"""Hold `sim check` to what kubectl and a real server made of ordinary files."""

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

INPUTS = CHECKS / "inputs"
GENERATED_SUFFIX = 5


def deployed(journal: sqlite3.Connection) -> list[Json]:
    """The final state of what the operator wrote, so not a namespace that was created on first use."""
    stored: dict[tuple[str, ...], Json] = {}
    written = set()
    for row in journal.execute("select manager, patch, kind, namespace, name from writes order by seq"):
        manager, patch, key = row[0], row[1], row[2:]
        stored[key] = apply_patch(stored.get(key), json.loads(patch))
        if manager == "operator":
            written.add(key)
    return [obj for key, obj in stored.items() if key in written and obj]


def labelled(obj: Json) -> tuple[str, Json]:
    meta = obj["metadata"]
    name = meta["name"][:-GENERATED_SUFFIX] + "*" if "generateName" in meta else meta["name"]
    return f"{obj['kind']} {meta.get('namespace', '')}/{name}", comparable(obj | {"metadata": meta | {"name": name}})


def faults(journal: sqlite3.Connection, expected: Json) -> Iterator[str]:
    rejected = journal.execute("select 1 from findings where code = 'rejected'").fetchone()
    if "refused" in expected:
        if not (rejected and expected["by"] == "server"):
            yield f"not refused by the {expected['by']}: {expected['refused']}"
        return
    if rejected:
        yield "finding rejected: false alarm"
    objects = deployed(journal)
    if len(objects) != len(expected["objects"]):
        yield f"objects: want {len(expected['objects'])}, got {len(objects)}"
    got = dict(map(labelled, objects))
    for label, want in map(labelled, expected["objects"]):
        yield from list(differences(want, got.get(label, ...), label))[:3]


def check(sim: str, path: Path, expected: Json) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "journal.db"
        command = [sim, "check", str(path), "--strategy", "create-or-update", "--db", str(db)]
        try:
            result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False, timeout=60)
            stderr = result.stderr.decode(errors="replace").strip()
            if "refused" in expected and result.returncode == 2:
                return [] if path.name in stderr else [f"the message does not name the file: {stderr[:200]}"]
            if result.returncode not in ((1,) if "refused" in expected else (0, 1)):
                return [f"exit {result.returncode}: {stderr[:200] or expected.get('refused', '')}"]
            with contextlib.closing(sqlite3.connect(db)) as journal:
                return list(faults(journal, expected))
        except (subprocess.TimeoutExpired, sqlite3.Error, LookupError, TypeError, ValueError) as error:
            return [f"no readable journal: {error!r}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    args = parser.parse_args()
    inputs = json.loads((INPUTS / "expected.json").read_bytes())
    return report(
        (name, check(args.sim, (INPUTS / name).resolve(strict=True), expected)) for name, expected in inputs.items()
    )


if __name__ == "__main__":
    sys.exit(main())
