#!/usr/bin/env python3
"""Hold `sim audit` to the known findings of recorded logs, however they are packed."""

import argparse
import codecs
import gzip
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from common import CHECKS, Json, program, report
from findings import faults

LOGS = CHECKS / "audit"
STDIN = "-"
TIMEOUT_SECONDS = 60


class Form(NamedTuple):
    """One way to hand over a log: the content of each argument, and whether it must draw a warning."""

    name: str
    files: dict[str, bytes]
    warns: bool = False


def joined(lines: list[bytes], ending: bytes = b"\n") -> bytes:
    return b"".join(line + ending for line in lines)


def half_a_read(lines: list[bytes]) -> bytes:
    """The first half of a line that no finding rests on."""
    read = next(line for line in reversed(lines) if json.loads(line)["verb"] in ("get", "list", "watch"))
    return read[: len(read) // 2]


def eks_export(lines: list[bytes]) -> bytes:
    events = []
    for number, line in enumerate(lines):
        millis = int(datetime.fromisoformat(json.loads(line)["stageTimestamp"]).timestamp() * 1000)
        events.append(
            {
                "logStreamName": f"kube-apiserver-audit-{number % 2:032x}",
                "timestamp": millis,
                "message": line.decode(),
                "ingestionTime": millis + 500,
                "eventId": f"{millis}{number:043}",
            }
        )
    return json.dumps({"events": events, "searchedLogStreams": []}, indent=4).encode() + b"\n"


def aks_record(line: bytes) -> bytes:
    return json.dumps(
        {
            "category": "kube-audit",
            "operationName": "Microsoft.ContainerService/managedClusters/diagnosticLogs/Read",
            "properties": {"log": line.decode(), "stream": "stdout", "pod": "kube-apiserver-0"},
            "resourceId": "/SUBSCRIPTIONS/0/RESOURCEGROUPS/SHOP/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/SHOP",
            "time": json.loads(line)["stageTimestamp"],
        }
    ).encode()


def forms(path: Path) -> Iterator[Form]:
    content = gzip.decompress(path.read_bytes())
    yield Form("as recorded", {path.stem: content})
    if not path.stem.endswith(".jsonl"):  # a watch stream
        return
    lines = content.splitlines()
    yield Form("gzipped", {"audit.log.gz": gzip.compress(content)})
    yield Form("on standard input", {STDIN: content})
    yield Form("reversed", {"audit.log": joined(lines[::-1])})
    yield Form("split across two files", {"server-a.log": joined(lines[::2]), "server-b.log": joined(lines[1::2])})
    yield Form("with CRLF and a byte-order mark", {"audit.log": codecs.BOM_UTF8 + joined(lines, b"\r\n")})
    yield Form("with its last line cut", {"unfinished.log": joined(lines) + half_a_read(lines)}, warns=True)
    yield Form("as an EKS export", {"events.json": eks_export(lines)})
    yield Form("as AKS records", {"PT1H.json": joined([aks_record(line) for line in lines])})


def check(sim: str, form: Form, expected: list[Json]) -> list[str]:
    command = [sim, "audit", *form.files, "--db", ":memory:", "--format", "json"]
    with tempfile.TemporaryDirectory() as folder:
        for name in form.files.keys() - {STDIN}:
            Path(folder, name).write_bytes(form.files[name])
        try:
            result = subprocess.run(
                command,
                cwd=folder,
                input=form.files.get(STDIN, b""),
                capture_output=True,
                check=False,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return [f"no answer in {TIMEOUT_SECONDS} s"]
    stderr = result.stderr.decode(errors="replace")
    found = faults(result.returncode, result.stdout, stderr, expected)
    if form.warns and not any(name in stderr for name in form.files):
        found.append("no warning on standard error names the file")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    args = parser.parse_args()
    logs = json.loads((LOGS / "expected.json").read_bytes())
    return report(
        (f"{name} {form.name}", check(args.sim, form, expected))
        for name, expected in logs.items()
        for form in forms(LOGS / name)
    )


if __name__ == "__main__":
    sys.exit(main())
