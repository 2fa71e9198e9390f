#!/usr/bin/env python3
"""Hold `sim fuzz` to an operator with planted bugs."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import Json, program, report

MOST_EVENTS = 5
NO_BUG = "no bug"


@dataclass
class Search:
    sim: str
    home: Path
    expected: Json
    seed: int
    seconds: int

    def run(self, arguments: list[str], bug: str) -> subprocess.CompletedProcess[str]:
        inputs = [word for path in self.expected["apply"] for word in ("--apply", path)]
        operator = [sys.executable, *self.expected["command"][1:], *([] if bug == NO_BUG else ["--bug", bug])]
        kept = {key: value for key, value in os.environ.items() if not key.startswith("KUBE")}
        return subprocess.run(
            [self.sim, *arguments, "--db", ":memory:", "--format", "json", *inputs, "--", *operator],
            cwd=self.home,
            env=kept | {"KUBECONFIG": str(self.home / "none")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=8 * self.seconds + 180,
            check=False,
        )

    def faults(self, bug: str) -> list[str]:
        start = time.monotonic()
        search = self.run(["fuzz", "--seed", str(self.seed), "--time", f"{self.seconds}s", "--fail-fast"], bug)
        elapsed = time.monotonic() - start
        print(f"{bug}: exit {search.returncode} after {elapsed:.0f} s", flush=True)
        if search.returncode not in (0, 1):
            return [search.stderr.strip()[-300:]]
        found = json.loads(search.stdout)
        if bug == NO_BUG:
            if search.returncode:
                return [f"a false finding: {found['failures']}"]
            return ["the search ended early"] if elapsed < 0.9 * self.seconds else []
        if not search.returncode:
            return ["not found"]

        named = {finding["object"]["kind"] for run in found["runs"] for finding in run["findings"]}
        if named.isdisjoint(kinds := self.expected["bugs"][bug]["kinds"]):
            return [f"it names {sorted(named)}, and none of {kinds}"]
        trace = found["failures"][0]["file"]
        if (events := len(json.loads((self.home / trace).read_bytes())["events"])) > MOST_EVENTS:
            return [f"the trace has {events} events"]
        for planted, wanted in (bug, 1), (NO_BUG, 0):
            if (status := self.run(["run", "--trace", trace, "--fresh"], planted).returncode) != wanted:
                return [f"with {planted}, its trace gives exit {status} under sim run"]
        return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    parser.add_argument("folder", type=Path, help="the operator, with its expected.json")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=120, help="to search for one bug")
    parser.add_argument("--clean-seconds", type=int, default=360, help="to search with no bug")
    parser.add_argument("--only", nargs="*", default=[], metavar="TEXT", help=f"parts of bugs' names, or {NO_BUG!r}")
    parser.add_argument("--jobs", type=int, default=2, help="searches at a time")
    options = parser.parse_args()
    expected = json.loads((options.folder / "expected.json").read_bytes())

    def check(bug: str) -> tuple[str, list[str]]:
        with tempfile.TemporaryDirectory() as home:
            shutil.copytree(options.folder, home, dirs_exist_ok=True)
            seconds = options.clean_seconds if bug == NO_BUG else options.seconds
            try:
                return bug, Search(options.sim, Path(home), expected, options.seed, seconds).faults(bug)
            except subprocess.TimeoutExpired:
                return bug, ["no answer"]

    bugs = [bug for bug in (NO_BUG, *expected["bugs"]) if any(text in bug for text in options.only or [""])]
    with ThreadPoolExecutor(options.jobs) as pool:
        return report(pool.map(check, bugs))


if __name__ == "__main__":
    sys.exit(main())
