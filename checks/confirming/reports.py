"""Reading the JSON reports of `sim fuzz` and `sim run`."""

import json
from dataclasses import dataclass
from pathlib import Path

from common import Json

from .api import Target
from .manifests import read_events


@dataclass(frozen=True)
class Finding:
    """One field of a finding. The empty path stands for the whole object."""

    code: str
    target: Target
    path: str
    step: int
    cause: str

    def __str__(self) -> str:
        return f"{self.code} in {self.target} {self.path}".rstrip()


@dataclass(frozen=True)
class Failure:
    name: str
    events: list[Json]
    findings: list[Finding]


def findings_of(run: Json) -> list[Finding]:
    findings = {}
    for finding in run["findings"]:
        code, target = finding["code"], Target.parse(finding["object"])
        for field in finding["fields"] or [{"path": "", "cause": ""}]:
            # A path with two causes is listed twice.
            findings[code, target, field["path"]] = Finding(
                code, target, field["path"], finding["event"], field["cause"]
            )
    return list(findings.values())


def read_failures(file: Path, trace: Path | None, only: list[str]) -> list[Failure]:
    try:
        report = json.loads(file.read_bytes())
    except ValueError:
        raise ValueError(f"{file} is not JSON; make it with `--format json`") from None
    if "failures" in report:
        if trace:
            raise ValueError("a report of `sim fuzz` names its own traces, so --trace is not needed")
        # The paths start from the folder where `sim fuzz` ran, which is usually this one or the report's.
        paths = [Path(failure["file"]) for failure in report["failures"]]
        traces: list[Path | None] = [path if path.exists() else file.parent / path for path in paths]
    else:
        if not trace and any(step.startswith("event ") for step in report["steps"]):
            raise ValueError("that run played a trace; give it with --trace")
        traces = [trace] * len(report["runs"])
    return [
        Failure((path or file).name, read_events(path) if path else [], findings_of(run))
        for path, run in zip(traces, report["runs"], strict=True)
        if run["findings"] and any(text in (path or file).name for text in only or [""])
    ]
