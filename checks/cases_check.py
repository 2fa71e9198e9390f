#!/usr/bin/env python3
"""Hold `sim` to the known verdicts on small cases.

Helm 3 and 4 are named by HELM3 and HELM4, or are `helm` and `helm4` on PATH.
"""

import argparse
import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import CHECKS, Json, program, report

CASES = CHECKS / "cases"
TIMEOUT_SECONDS = 180  # beyond the two minutes after which `sim run` gives up by itself


def helm(major: int) -> str:
    return program(os.environ.get(f"HELM{major}", "helm4" if major == 4 else "helm"))


def environment(home: Path, case: Json) -> dict[str, str]:
    """The case's own `python` and `helm`, and no way to a real cluster."""
    tools = {"python": sys.executable}
    if "helm" in case:
        tools["helm"] = helm(case["helm"])
    (home / "bin").mkdir()
    for name, path in tools.items():
        (home / "bin" / name).write_text(f'#!/bin/sh\nexec "{path}" "$@"\n')
        (home / "bin" / name).chmod(0o755)
    kept = {
        key: value for key, value in os.environ.items() if not key.startswith(("KUBE", "HELM_KUBE", "HELM_NAMESPACE"))
    }
    return kept | {
        "KUBECONFIG": str(home / "none"),
        "PATH": f"{home}/bin:{kept['PATH']}",
        "PYTHONPATH": str(CASES / "lib"),
    }


def codes(journal: Path) -> set[str]:
    if not journal.exists():
        return set()
    with contextlib.closing(sqlite3.connect(journal)) as db:
        return {code for (code,) in db.execute("SELECT DISTINCT code FROM findings")}


def holds(text: str, wanted: str | list[str]) -> bool:
    plain = " ".join(text.lower().split())
    return any(one.lower() in plain for one in ([wanted] if isinstance(wanted, str) else wanted))


def faults(check: Json, status: int, out: str, err: str, found: set[str]) -> Iterator[str]:
    if status not in (check["exit"] if isinstance(check["exit"], list) else [check["exit"]]):
        lines = [line for line in (err if status == 2 else out).strip().splitlines() if "sim explain" not in line] or [
            ""
        ]
        last = lines[0 if "Usage:" in err else -1]
        yield f"exit {status}, not {check['exit']}: {last[:160]}"
        return
    yield from (f"no {code}" for code in check.get("codes", []) if code not in found)
    yield from (f"does not mention {text!r}" for text in check.get("mentions", []) if not holds(out, text))
    yield from (f"does not say {text!r}" for text in check.get("says", []) if not holds(f"{out} {err}", text))
    yield from (f"says {text!r}" for text in check.get("never", []) if holds(out, text))


def play(sim: str, folder: Path) -> list[str]:
    case = json.loads((folder / "case.json").read_bytes())
    found: list[str] = []
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        copy = shutil.copytree(folder, home / "case")
        env = environment(home, case)
        for number, check in enumerate(case["checks"]):
            journal, stdout, stderr = (home / f"{number}.{ending}" for ending in ("db", "out", "err"))
            command = [sim, check["args"][0], "--db", journal, *check["args"][1:]]
            with stdout.open("wb") as out, stderr.open("wb") as err:  # not pipes, which a stray child would hold open
                process = subprocess.Popen(command, cwd=copy, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            try:
                status = process.wait(TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                status = process.wait()
            printed, warned = stdout.read_text(errors="replace"), stderr.read_text(errors="replace")
            wrong = list(faults(check, status, printed, warned, codes(journal)))
            if wrong:
                found += [f"sim {' '.join(check['args'])}", *(f"  {fault}" for fault in wrong)]
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    parser.add_argument("groups", nargs="+", help="folders in cases/, such as operators")
    parser.add_argument(
        "--only", nargs="*", default=[], metavar="TEXT", help="just the cases whose name contains one of these"
    )
    parser.add_argument("--jobs", type=int, default=4, help="cases at a time (default 4)")
    args = parser.parse_args()
    if absent := [group for group in args.groups if not (CASES / group).is_dir()]:
        parser.error(f"no such folder in {CASES}: {', '.join(absent)}")
    cases = [path.parent for group in args.groups for path in (CASES / group).glob("*/case.json")]
    chosen: set[Path] = set()
    for text in args.only or [""]:
        matching = [folder for folder in cases if text in folder.name]
        if not matching:
            parser.error(f"no case's name contains {text!r}")
        chosen.update(matching)
    for major in {json.loads((folder / "case.json").read_bytes()).get("helm") for folder in chosen} - {None}:
        try:
            helm(major)
        except argparse.ArgumentTypeError as error:
            parser.error(str(error))
    with ThreadPoolExecutor(args.jobs) as pool:
        return report(pool.map(lambda folder: (str(folder.relative_to(CASES)), play(args.sim, folder)), sorted(chosen)))


if __name__ == "__main__":
    sys.exit(main())
