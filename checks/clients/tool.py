"""Runs a client, and checks what it prints."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from common import Json

TIMEOUT_SECONDS = 20
POLL_SECONDS = 0.05


class Failure(Exception):
    """A client did not do what it does against a real server."""


def same(what: str, got: Json, want: Json) -> None:
    if got != want:
        raise Failure(f"{what}: want {want!r}, got {got!r}")


def shows(output: str, *patterns: str) -> None:
    for pattern in patterns:
        if not re.search(pattern, output, re.MULTILINE):
            raise Failure(f"no match for /{pattern}/ in: {output.strip()[:600]}")


def eventually(read: Callable[[], str], pattern: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not re.search(pattern, output := read(), re.MULTILINE) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    shows(output, pattern)


class Background:
    """A command that is still running."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process, self.log = process, log

    def output(self) -> str:
        """What it has printed so far, which is a failure if it has ended."""
        if self.process.poll() is not None:
            raise Failure(f"ended too soon, with exit {self.process.returncode}: {self.log.read_text()[:600]}")
        return self.log.read_text()

    def finish(self) -> str:
        if self.process.wait(TIMEOUT_SECONDS):
            raise Failure(f"exit {self.process.returncode}: {self.log.read_text()[:600]}")
        return self.log.read_text()


class Tool:
    """A client, bound to one namespace. It inherits no setting that could lead it to another server."""

    def __init__(self, path: str, home: Path, namespace: str) -> None:
        self.path, self.home, self.namespace = path, home, namespace
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "KUBECONFIG": os.environ["KUBECONFIG"]}

    def command(self, words: str, *more: str) -> list[str]:
        return [self.path, *words.split(), *more, "--namespace", self.namespace]

    def run(self, words: str, *more: str, stdin: str = "", status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            self.command(words, *more),
            env=self.env,
            input=stdin,
            capture_output=True,
            check=False,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
        if result.returncode != status:
            said = (result.stderr or result.stdout).strip()[-600:]
            raise Failure(f"{words}: want exit {status}, got {result.returncode}: {said}")
        return result

    def __call__(self, words: str, *more: str, stdin: str = "", status: int = 0) -> str:
        return self.run(words, *more, stdin=stdin, status=status).stdout

    def refusal(self, words: str, *more: str, stdin: str = "") -> str:
        return self.run(words, *more, stdin=stdin, status=1).stderr

    def json(self, words: str) -> Json:
        return json.loads(self(words, "-o", "json"))

    @contextlib.contextmanager
    def started(self, words: str) -> Iterator[Background]:
        with tempfile.NamedTemporaryFile(dir=self.home) as log:
            process = subprocess.Popen(
                self.command(words), env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            try:
                yield Background(process, Path(log.name))
            finally:
                process.kill()
                process.wait()
