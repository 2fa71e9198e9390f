#!/usr/bin/env python3
"""Do a day's ordinary work with real kubectl and Helm against KUBECONFIG's server."""

import argparse
import contextlib
import functools
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from clients.helm import Release
from clients.kubectl import KUBECTL_STEPS
from clients.objects import (
    site_group,
)
from clients.tool import Failure, Tool
from common import program, report


def steps(kubectl: Tool, helms: list[Tool]) -> Iterator[tuple[str, Callable[[], None]]]:
    for step in KUBECTL_STEPS:
        yield f"kubectl {step.__name__.replace('_', ' ')}", functools.partial(step, kubectl)
    for number, helm in enumerate(helms, 1):
        release, tag = Release(f"shop-{number}", helm, kubectl), helm("version --template {{.Version}}").strip()
        for action in release.install, release.upgrade, release.rollback, release.history, release.uninstall:
            yield f"helm {tag} {action.__name__}", action


def require_loopback(kubectl: Tool) -> None:
    """Asks kubectl, which reads the kubeconfig as the steps will, and sends nothing to do so."""
    try:
        cluster = kubectl.json("config view --minify")["clusters"][0]["cluster"]
    except Failure as error:
        sys.exit(f"KUBECONFIG must name a kubeconfig with a current context: {error}")
    url = cluster.get("server", "")
    if urlsplit(url).hostname not in ("127.0.0.1", "::1", "localhost") or cluster.get("proxy-url"):
        sys.exit(
            f"refusing {url}: steps write cluster-wide objects, so use a throw-away server on loopback, with no proxy"
        )


def check(step: Callable[[], None]) -> list[str]:
    try:
        step()
    except (Failure, subprocess.TimeoutExpired) as error:
        return str(error).splitlines()
    except (LookupError, TypeError, ValueError) as error:
        return [f"unexpected answer: {error!r}"]
    return []


def clean_up(kubectl: Tool) -> None:
    """Failures here fail no step."""
    with contextlib.suppress(Failure, subprocess.TimeoutExpired):
        kubectl(f"delete --wait=false --ignore-not-found crd/sites.{site_group(kubectl)} namespace/{kubectl.namespace}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kubectl", type=program, default="kubectl", metavar="PATH", help="default: the one on PATH")
    parser.add_argument(
        "--helm",
        type=program,
        action="append",
        default=[],
        metavar="PATH",
        help="also do Helm's steps with this binary (repeatable)",
    )
    args = parser.parse_args()
    if not os.environ.get("KUBECONFIG"):
        sys.exit("KUBECONFIG must name a kubeconfig file")
    if not args.helm:
        print("no --helm, so Helm's steps are left out", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        namespace = "day-" + secrets.token_hex(4)
        kubectl, *helms = (Tool(path, Path(folder), namespace) for path in (args.kubectl, *args.helm))
        require_loopback(kubectl)
        status = report((name, check(step)) for name, step in steps(kubectl, helms))
        clean_up(kubectl)
    return status


if __name__ == "__main__":
    sys.exit(main())
