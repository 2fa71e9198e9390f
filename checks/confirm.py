#!/usr/bin/env python3
"""Play the traces of a report with the real operator on a real kube-apiserver, and say which findings show there too.

    confirm.py --report REPORT.json [--only TEXT]... --apply PATH... [--as NS/NAME] [--quiet SECONDS] -- COMMAND...

REPORT.json is the `--format json` output of `sim fuzz`, or of `sim run`, whose trace is then given with --trace.
etcd, kube-apiserver, kube-controller-manager, kubectl and openssl come from PATH. COMMAND gets a private KUBECONFIG and
otherwise your environment, so export the variables that it needs.

Each field of each finding gets a line: `confirmed`, `NOT confirmed` or `not played`. The status is 0 if all are
confirmed, 1 if not or if there is none, and 2 for bad usage.
"""

import argparse
import functools
import math
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import program
from confirming import NotPlayed
from confirming.api import Target
from confirming.cluster import Setup
from confirming.manifests import read_manifests
from confirming.play import FreshInstalls, play
from confirming.redact import Redactor
from confirming.reports import Failure, Finding, read_failures
from confirming.verdicts import Check

CONFIRMED, NOT_CONFIRMED, NOT_PLAYED = "confirmed", "NOT confirmed", "not played"


def account(text: str) -> tuple[str, str]:
    namespace, _, name = text.partition("/")
    if not (namespace and name):
        raise argparse.ArgumentTypeError("give the ServiceAccount as NS/NAME")
    return namespace, name


def seconds(text: str) -> float:
    if not 0 < (value := float(text.removesuffix("s"))) < math.inf:
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return value


@functools.cache
def note(text: str) -> None:
    """Each is printed once, though every cluster gets the same inputs."""
    print(f"  note: {text}", flush=True)


def confirm(failure: Failure, setup: Setup, fresh: FreshInstalls) -> Iterator[tuple[str, Finding, str]]:
    try:
        played = play(setup, failure.events, {finding.target for finding in failure.findings})
    except NotPlayed as reason:
        yield from ((NOT_PLAYED, finding, str(reason)) for finding in failure.findings)
        return
    for omission in played.omissions:
        print(f"  note: {omission}", flush=True)
    for finding in failure.findings:
        try:
            verdict = Check(finding, played, fresh, setup.redactor).verdict()
            yield CONFIRMED if verdict.is_confirmed else NOT_CONFIRMED, finding, verdict.evidence
        except NotPlayed as reason:
            yield NOT_PLAYED, finding, str(reason)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--report", type=Path, required=True)
    parser.add_argument("--trace", type=Path, help="the trace that `sim run` played")
    parser.add_argument("--only", action="append", default=[], metavar="TEXT", help="a part of a trace's name")
    parser.add_argument("--apply", type=Path, action="extend", nargs="+", default=[], metavar="PATH", help="the inputs")
    parser.add_argument("--as", type=account, dest="account", metavar="NS/NAME", help="the operator's ServiceAccount")
    parser.add_argument("--quiet", type=seconds, default=2.0, metavar="SECONDS", help="that end a step (default: 2)")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that all processes are stopped
    try:
        for name in ("etcd", "kube-apiserver", "kube-controller-manager", "openssl", options.command[0]):
            program(name)
        failures = read_failures(options.report, options.trace, options.only)
        inputs = [manifest for path in options.apply for manifest in read_manifests(path)]
    except KeyError as key:
        parser.error(f"the report or a trace has no key {key}")
    except (OSError, ValueError, argparse.ArgumentTypeError) as error:
        parser.error(str(error))

    setup = Setup(inputs, options.command, options.account, options.quiet, Redactor(), note)
    for manifest in inputs:
        if Target.of(manifest).is_secret:
            setup.redactor.learn(manifest)
    fresh = FreshInstalls(setup, {finding.target for failure in failures for finding in failure.findings})
    counts: Counter[str] = Counter()
    for failure in failures:
        print(failure.name, flush=True)
        for outcome, finding, evidence in confirm(failure, setup, fresh):
            counts[outcome] += 1
            print(f"  {outcome}: {finding}: {evidence}", flush=True)
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in (CONFIRMED, NOT_CONFIRMED, NOT_PLAYED)))
    return 0 if counts.keys() == {CONFIRMED} else 1


if __name__ == "__main__":
    sys.exit(main())
