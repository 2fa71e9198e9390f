#!/usr/bin/env python3
"""Hold `sim replay` to what real clients did against a real server."""

import argparse
import contextlib
import json
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from common import CHECKS, Json, differences, program, report
from objects import apply_patch, comparable

WRITE_COLUMNS = ("event", "reconcile", "verb", "kind", "namespace", "name", "status", "changed")
LAST_RECONCILE = 3
TIMEOUT_SECONDS = 60


def settling_codes(trace: Json, writes: list[Json]) -> set[str]:
    """How each object that was given up on ended, read off its last recorded write."""
    insisted = [
        (index, (event.get("target") or event["body"]["metadata"])["name"])
        for index, event in enumerate(trace["events"])
        if event.get("timing") == "insist"
    ]
    last = {(w["event"], w["kind"], w["namespace"], w["name"]): w for w in writes if w["reconcile"] == LAST_RECONCILE}
    codes = set()
    for write in last.values():
        contested = any(index <= write["event"] and name == write["name"] for index, name in insisted)
        loop = "fight" if contested else "hot-loop"
        codes.add("rejected" if write["status"] >= 400 else loop if write["changed"] else "needless-write")
    return codes


def faults(journal: sqlite3.Connection, trace: Json, observed: Json, strategy: str) -> Iterator[str]:
    real = observed["strategies"][strategy]
    run = journal.execute("select run from runs where strategy = ?", [strategy]).fetchone()
    if not run:
        yield "no such run in the journal"
        return
    rows = journal.execute("select * from writes where run = ? order by seq", [run["run"]]).fetchall()

    wanted = [tuple(w[c] for c in WRITE_COLUMNS) for w in real["writes"]]
    sent = [tuple(row[c] for c in WRITE_COLUMNS) for row in rows if row["manager"] == "operator"]
    yield from [f"write: want {a}, got {b}" for a, b in zip_longest(wanted, sent) if a != b][:1]

    stored: dict[tuple[str, str, str], Json] = {}
    for row in rows:
        key = row["kind"], row["namespace"], row["name"]
        stored[key] = apply_patch(stored.get(key), json.loads(row["patch"]))
    final = {(w["kind"], w["namespace"], w["name"]): None for w in real["writes"]}
    final |= {(o["kind"], o["metadata"].get("namespace", ""), o["metadata"]["name"]): o for o in real["objects"]}
    for key, obj in final.items():
        got = stored.get(key)
        yield from list(differences(obj and comparable(obj), got and comparable(got), key[0]))[:3]

    found = {row["code"] for row in journal.execute("select code from findings where run = ?", [run["run"]])}
    settling = settling_codes(trace, real["writes"])
    expected = {code: code in settling for code in ("needless-write", "hot-loop", "fight", "rejected")}
    if strategy == "dry-run-apply":  # dry runs are not recorded, but are refused when the plain apply is
        plain = observed["strategies"]["server-side-apply"]["writes"]
        expected["rejected"] = "rejected" in settling_codes(trace, plain)
    for code, verdict in observed["verdicts"].items():
        if strategy in verdict["shown"] + verdict["absent"]:
            expected[code] = strategy in verdict["shown"]
    for code, shown in expected.items():
        if shown != (code in found):
            yield f"finding {code}: {'missing' if shown else 'false alarm'}"


def check(sim: str, recording: Path) -> Iterator[tuple[str, list[str]]]:
    path = CHECKS.parent / "traces" / recording.name
    trace = json.loads(path.read_bytes())
    observed = json.loads(recording.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "journal.db"
        command = [sim, "replay", str(path), "--db", str(db), "--strategy", ",".join(observed["strategies"])]
        try:
            result = subprocess.run(command, capture_output=True, check=False, text=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            yield from ((strategy, [f"no answer in {TIMEOUT_SECONDS} s"]) for strategy in observed["strategies"])
            return
        with contextlib.closing(sqlite3.connect(db)) as journal:
            journal.row_factory = sqlite3.Row
            for strategy in observed["strategies"]:
                if result.returncode not in (0, 1):
                    yield strategy, [f"exit {result.returncode}: {result.stderr.strip()[:200]}"]
                    continue
                try:
                    yield strategy, list(faults(journal, trace, observed, strategy))
                except (sqlite3.Error, LookupError, TypeError, ValueError) as error:
                    yield strategy, [f"unreadable journal: {error!r}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    parser.add_argument("--only", default="", metavar="TEXT", help="just the traces whose name contains this")
    args = parser.parse_args()
    recordings = sorted(path for path in (CHECKS / "observed").glob("*.json") if args.only in path.stem)
    return report(
        (f"{path.stem} under {strategy}", found) for path in recordings for strategy, found in check(args.sim, path)
    )


if __name__ == "__main__":
    sys.exit(main())
