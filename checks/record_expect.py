#!/usr/bin/env python3
"""Write the findings of each built-in strategy into a JSON trace, as its `expect`.

`just record-trace` runs this once the real server has given the same writes, objects and findings.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from common import Json, program


def replay(sim: str, trace: Path) -> dict[str, list[str]]:
    """The codes that each strategy shows."""
    command = [sim, "replay", str(trace), "--db", ":memory:", "--format", "json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if result.returncode not in (0, 1):
        sys.exit(f"sim replay ended with status {result.returncode}")
    runs = json.loads(result.stdout)["runs"]
    return {run["strategy"]: sorted({finding["code"] for finding in run["findings"]}) for run in runs}


def with_expect(trace: Json, expect: dict[str, list[str]]) -> str:
    """Each strategy gets one line, so that a changed verdict is one line of a diff."""
    opening = json.dumps(trace, indent=2, ensure_ascii=False).removesuffix("\n}")
    rows = ",\n".join(f"    {json.dumps(strategy)}: {json.dumps(codes)}" for strategy, codes in expect.items())
    return f'{opening},\n  "expect": {{\n{rows}\n  }}\n}}\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sim", type=program, help="the sim binary")
    parser.add_argument("trace", type=Path, metavar="TRACE.json")
    args = parser.parse_args()
    try:
        trace = json.loads(args.trace.read_bytes())
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {args.trace} as JSON: {error}")
    if not isinstance(trace, dict):
        sys.exit(f"{args.trace} is not a trace")
    if "expect" in trace:
        sys.exit(f"{args.trace} has an `expect` already; remove it to record another")
    expect = replay(args.sim, args.trace)
    args.trace.write_text(with_expect(trace, expect), encoding="utf-8")
    print(f"Recorded the findings of {len(expect)} strategies in {args.trace}")


if __name__ == "__main__":
    main()
