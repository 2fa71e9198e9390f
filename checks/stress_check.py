#!/usr/bin/env python3
"""Ordinary use that once broke `sim`, or made its cost grow too fast. Needs kubectl on PATH.

Each check stands for its kind. Growth is CPU time or size at four times the input, and may be at most six times.
"""

import argparse
import contextlib
import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from common import Json, program, report

CHECKS: list[Callable[[], None]] = []
SIM = ""


def check(function: Callable[[], None]) -> Callable[[], None]:
    CHECKS.append(function)
    return function


def sim(*args: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([SIM, *map(str, args)], capture_output=True, text=True, timeout=170, check=False)


def saved(name: str, content: Json) -> str:
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def config_map(name: str, data: Json, **metadata: str) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": "default"} | metadata,
        "data": data,
    }


def audit_log(updates: list[tuple[str, int, Json]], seconds_apart: float) -> str:
    """Each update of one ConfigMap is its writer, the version that it gave, and its data."""
    lines = []
    for number, (writer, version, data) in enumerate(updates):
        at = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=number * seconds_apart)).strftime("%FT%T.%fZ")
        body = config_map("shared", data, uid="u", resourceVersion=str(version))
        lines.append(
            json.dumps(
                {
                    "kind": "Event",
                    "apiVersion": "audit.k8s.io/v1",
                    "level": "RequestResponse",
                    "auditID": f"id-{number}",
                    "stage": "ResponseComplete",
                    "requestURI": "/api/v1/namespaces/default/configmaps/shared",
                    "verb": "update",
                    "user": {"username": writer},
                    "userAgent": "agent/1",
                    "responseStatus": {"code": 200},
                    "objectRef": {
                        "resource": "configmaps",
                        "namespace": "default",
                        "name": "shared",
                        "apiVersion": "v1",
                    },
                    "requestObject": body,
                    "responseObject": body,
                    "requestReceivedTimestamp": at,
                    "stageTimestamp": at,
                }
            )
        )
    return saved("audit.jsonl", "\n".join(lines) + "\n")


def cpu(*args: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = sim(*args)
    assert result.returncode < 2, result.stderr.strip()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return max(0.05, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def grows_in_step(cost: Callable[[int], float], size: int) -> None:
    ratio = cost(4 * size) / cost(size)
    assert ratio <= 6, f"four times the input costs {ratio:.1f} times as much"


def journal_is_readable() -> None:
    for command in (["report", "--out", "page.html"], ["log", "--run", 1]):
        result = sim(*command)
        assert result.returncode == 0, result.stderr.strip()


@contextlib.contextmanager
def serving() -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([SIM, "serve", "--kubeconfig", "kubeconfig"], stderr=subprocess.DEVNULL) as server:
        try:
            while not Path("kubeconfig").exists():
                assert server.poll() is None, "sim serve did not start"
                time.sleep(0.02)
            yield server
        finally:
            server.kill()


def create(objects: list[Json]) -> None:
    path = saved("objects.json", {"apiVersion": "v1", "kind": "List", "items": objects})
    subprocess.run(
        ["kubectl", "--kubeconfig", "kubeconfig", "--cache-dir", "cache", "create", "--validate=false", "-f", path],
        capture_output=True,
        timeout=40,
        check=True,
    )


def writes() -> int:
    with contextlib.closing(sqlite3.connect(".sim/journal.db")) as db:
        return int(db.execute("SELECT count(*) FROM writes WHERE kind = 'ConfigMap'").fetchone()[0])


@check
def a_namespace_that_the_server_starts_with_is_labelled() -> None:
    sim(
        "check",
        saved(
            "a.json",
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "labels": {"a": "b"}}},
        ),
    )
    journal_is_readable()


@check
def an_event_is_written_through_both_of_its_groups() -> None:
    saved(
        "e.json",
        {"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "involvedObject": {"namespace": "default"}},
    )
    sim(
        "run",
        "--quiet",
        "30s",
        "--",
        "sh",
        "-c",
        "kubectl create configmap a; kubectl create -f e.json; kubectl label events.v1.events.k8s.io e a=b",
    )
    journal_is_readable()


@check
def an_open_reader_holds_up_no_write() -> None:
    with serving() as server:
        create([config_map("first", {})])
        with contextlib.closing(sqlite3.connect(".sim/journal.db", isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM runs").fetchall()
            create([config_map(f"c{number}", {}) for number in range(3000)])
            server.terminate()
            server.wait(20)
        assert writes() == 3001, f"{writes()} of 3001 writes were kept"


@check
def a_hangup_loses_no_write() -> None:
    with serving() as server:
        create([config_map("a", {})])
        server.send_signal(signal.SIGHUP)
        server.wait(20)
    assert writes() == 1, "the write is not in the journal"


@check
def a_command_whose_every_write_is_refused_fails() -> None:
    result = sim(
        "run",
        "--quiet",
        "30s",
        "--",
        "sh",
        "-c",
        "for n in a b c; do kubectl create configmap $n -n absent; done; true",
    )
    assert result.returncode != 0, "status 0"


@check
def an_event_that_was_never_played_is_told_of() -> None:
    deploy = {"type": "deploy", "objects": [config_map("a", {"k": "v"})]}
    right, wrong = ({"apiVersion": "v1", "kind": "ConfigMap", "name": name} for name in ("a", "misspelt"))
    race = {
        "type": "write",
        "timing": "race",
        "manager": "m",
        "verb": "merge-patch",
        "target": right,
        "body": {"data": {"a": "b"}},
    }
    for name, events in {
        "no events": [],
        "a race at the end": [deploy, race],
        "an unknown undeploy": [deploy, {"type": "undeploy", "targets": [wrong]}],
        "a fault that never strikes": [
            deploy,
            {"type": "fault", "fault": "crash", "target": wrong},
            {"type": "redeploy"},
        ],
    }.items():
        result = sim("replay", saved("trace.json", {"events": events}), "--strategy", "helm3")
        assert result.stderr.strip(), f"{name}: no warning"


@check
def fuzzing_keeps_a_secret_private() -> None:
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"p": "MARKER"}}
    sim("fuzz", saved("secret.json", secret), "--seed", 1, "--cases", 15, "--out", "out")
    open_to_all = [
        path for path in Path("out").glob("*.json") if "MARKER" in path.read_text() and path.stat().st_mode & 0o077
    ]
    assert not open_to_all, f"{len(open_to_all)} files that anyone can read hold the value"


@check
def the_journal_grows_in_step_with_the_writers_of_one_object() -> None:
    def size(writers: int) -> float:
        sim(
            "audit",
            audit_log([(f"system:node:n{n % writers}", 1, {"a": "b"}) for n in range(8 * writers)], 0.01),
            "--db",
            f"{writers}.db",
        )
        return sum(path.stat().st_size for path in Path().glob(f"{writers}.db*"))

    grows_in_step(size, 50)


@check
def an_audit_grows_in_step_with_the_keys_of_one_object() -> None:
    grows_in_step(
        lambda keys: cpu(
            "audit", audit_log([("a", n + 1, {f"k{n}": "b"}) for n in range(keys)], 5), "--db", ":memory:"
        ),
        5000,
    )


@check
def show_fields_grows_in_step_with_the_fields() -> None:
    def cost(keys: int) -> float:
        releases = [saved(f"{v}.json", config_map("c", {f"k{v * (n % 2)}{n}": v for n in range(keys)})) for v in "ab"]
        sim("check", *releases, "--strategy", "merge-patch", "--db", f"{keys}.db")
        return cpu("show", "configmap/c", "--fields", "--db", f"{keys}.db")

    grows_in_step(cost, 2000)


def faults(function: Callable[[], None]) -> list[str]:
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        try:
            function()
        except (AssertionError, subprocess.SubprocessError, sqlite3.Error) as fault:
            return [str(fault)[-200:]]
    return []


def main() -> int:
    global SIM
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sim", type=program, help="the sim binary")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="just the checks whose function's name contains this"
    )
    args = parser.parse_args()
    SIM = args.sim
    os.environ["KUBECONFIG"] = "kubeconfig"
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    return report((one.__name__.replace("_", " "), faults(one)) for one in CHECKS if args.only in one.__name__)


if __name__ == "__main__":
    sys.exit(main())
