#!/usr/bin/env python3
"""Hold `sim run` to the known verdicts on small real operators."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from common import CHECKS, Json, program, report
from findings import faults

OPERATORS = CHECKS / "operators"
TIMEOUT_SECONDS = 180  # beyond the two minutes after which `sim run` gives up by itself
GRACE_SECONDS = 15


class Case(NamedTuple):
    name: str
    operator: str
    flags: list[str]
    expected: list[Json]


def cases() -> Iterator[Case]:
    settings = json.loads((OPERATORS / "flags.json").read_bytes())
    for operator, expected in json.loads((OPERATORS / "expected.json").read_bytes()).items():
        setting = settings.get(operator, {})
        flags = setting.get("flags", [])
        yield Case(operator, operator, flags, expected)
        if setting.get("cleanWithoutTrace"):
            at = flags.index("--trace")
            yield Case(f"{operator} without the trace", operator, flags[:at] + flags[at + 2 :], [])


def environment(home: Path) -> dict[str, str]:
    """The default namespace, and no way to a real cluster should `sim run` fail to set KUBECONFIG."""
    kept = {key: value for key, value in os.environ.items() if key != "NAMESPACE" and not key.startswith("KUBE")}
    return kept | {"KUBECONFIG": str(home / "no-such-kubeconfig")}


def stop(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, so that `sim run` can end its operator."""
    process.terminate()
    try:
        process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def check(sim: str, case: Case) -> list[str]:
    command = [sim, "run", "--db", ":memory:", "--format", "json", *case.flags, "--", sys.executable, case.operator]
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        copy, stdout, stderr = shutil.copytree(OPERATORS, home / "operators"), home / "stdout", home / "stderr"
        with stdout.open("wb") as out, stderr.open("wb") as err:  # not pipes, which a stray operator would hold open
            process = subprocess.Popen(
                command, cwd=copy, env=environment(home), stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        try:
            status = process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            stop(process)
            return [f"no answer in {TIMEOUT_SECONDS} s"]
        return list(faults(status, stdout.read_bytes(), stderr.read_text(errors="replace"), case.expected))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    parser.add_argument("--only", default="", metavar="NAME", help="just the cases whose name contains this")
    parser.add_argument("--jobs", type=int, default=3, help="cases at a time (default 3)")
    args = parser.parse_args()
    chosen = [case for case in cases() if args.only in case.name]
    with ThreadPoolExecutor(args.jobs) as pool:
        return report(pool.map(lambda case: (case.name, check(args.sim, case)), chosen))


if __name__ == "__main__":
    sys.exit(main())
