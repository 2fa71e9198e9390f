#!/usr/bin/env python3
"""Try the fixes that take kubectl or Helm, on the server of KUBECONFIG. `tests/fixes` has those that a trace can play.

Each case in fixes/cases.toml has shell commands: `scene` must succeed, `goal` must then fail, and succeed after `fix`.
Where the fix must come first, as one that keeps data does, `instead` stands for `harm`. The objects are in fixes/.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from cases_check import helm
from common import CHECKS, Json, report

FIXES = CHECKS / "fixes"


def play(case: Json, steps: list[tuple[str, bool]], namespace: str) -> list[str]:
    """Each step is the key of a command, and whether it must succeed."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = shutil.copytree(FIXES, Path(temporary) / "case")
        config = shutil.copy(os.environ["KUBECONFIG"], temporary)
        env = os.environ | {"KUBECONFIG": str(config), "HELM": helm(case.get("helm", 3)), "NS": namespace}
        enter = "kubectl create namespace $NS; kubectl config set-context --current --namespace $NS"
        for key, must_succeed in [("enter", True), *steps]:
            command = ["bash", "-ec", (case | {"enter": enter}).get(key, "")]
            ended = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
            if (ended.returncode == 0) != must_succeed:
                return [f"`{key}` ended with {ended.returncode}: {ended.stderr.strip()[-400:]}"]
            if not must_succeed and case.get("error", "") not in ended.stderr:
                return [f"`{key}` failed for another reason: {ended.stderr.strip()[-400:]}"]
    return []


def faults(case: Json, namespace: str) -> list[str]:
    if "fix" in case:
        return play(case, [("scene", True), ("goal", False), ("fix", True), ("goal", True)], namespace)
    harmed = play(case, [("scene", True), ("harm", True), ("goal", False)], f"{namespace}-harmed")
    return harmed + play(case, [("scene", True), ("instead", True), ("goal", True)], namespace)


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    cases = tomllib.loads((FIXES / "cases.toml").read_text())
    return report((name, faults(case, f"fix-{number}")) for number, (name, case) in enumerate(cases.items()))


if __name__ == "__main__":
    sys.exit(main())
