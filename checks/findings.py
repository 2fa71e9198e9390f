"""Compares a JSON report with the findings that it must hold."""

import json

from common import Json

OBJECT_KEYS = ("kind", "namespace", "name")


def faults(status: int, stdout: bytes, stderr: str, expected: list[Json]) -> list[str]:
    """How the end of a `--format json` command differs from the expected findings."""
    last_words = stderr.strip()[-400:]
    if status not in (0, 1):
        return [f"exit {status}: {last_words}"]
    try:
        got = {
            (run["writer"], finding["code"], *(finding["object"][key] for key in OBJECT_KEYS))
            for run in json.loads(stdout)["runs"]
            for finding in run["findings"]
        }
    except (LookupError, TypeError, ValueError) as error:
        return [f"unreadable report: {type(error).__name__}: {error} {last_words}"]
    want = {(finding["writer"], finding["code"], *(finding[key] for key in OBJECT_KEYS)) for finding in expected}
    found = [
        f"{label}: {writer} {code} on {kind} {namespace}/{name}"
        for label, findings in (("missing", want - got), ("false alarm", got - want))
        for writer, code, kind, namespace, name in sorted(findings, key=str)
    ]
    if status != bool(want):
        found.append(f"exit status: want {int(bool(want))}, got {status}")
    return found
