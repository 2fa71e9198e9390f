#!/usr/bin/env python3
"""Run the commands of the README, the tutorial and the pull-request workflows as they are written.

In a `console` block, a command follows `$ `, and ends with status 0 or that of its comment `# exit N`. The lines after it must
be in its output in that order, and `...` stands for any text. Commands that start with `cargo` are left to CI itself.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import CHECKS, program, report

ROOT = CHECKS.parent


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def shell(command: str, folder: Path, variables: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    env = os.environ | (variables or {})
    return subprocess.run(["bash", "-c", command], cwd=folder, env=env, capture_output=True, text=True, check=False)


def page_faults(page: str, folder: Path) -> Iterator[str]:
    for name in ("examples/go-operator", "examples/releases", "traces"):
        shutil.copytree(ROOT / name, folder / name)
    steps = [line for block in blocks(page, "sh") for line in block.splitlines() if not line.startswith("cargo ")]
    steps += [step for block in blocks(page, "console") for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    if not steps:
        yield "it has no commands"
    for step in steps:
        command, _, shown = step.partition("\n")
        if command.startswith("cd "):
            folder /= command.removeprefix("cd ")
            continue
        ended = shell(command, folder)
        status = int(command.partition("# exit ")[2] or 0)
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
        if ended.returncode != status or not re.search(pattern, " ".join(ended.stdout.split())):
            yield f"{command} ended with {ended.returncode}:\n{ended.stdout}{ended.stderr[-500:]}"


def workflow_faults(workflow: str, folder: Path) -> Iterator[str]:
    """A pull request that changes a port passes, and one that changes the selector fails."""
    commands = re.findall(r"^ *- (?:run: )?((?:git|helm|sim) .*)", workflow, re.MULTILINE)
    commit = "git add . && git -c user.name=check -c user.email=check@example.invalid commit --message change"
    origin = f"git init --initial-branch main && mkdir charts && helm create charts/shop && echo {{}} > prod.yaml && {commit}"
    subprocess.run(
        ["bash", "-c", f"mkdir origin && cd origin && {origin}"], cwd=folder, capture_output=True, check=True
    )
    base = shell("git rev-parse HEAD", folder / "origin").stdout.strip()
    variables = {"GITHUB_BASE_REF": "main", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base, "GITHUB_STEP_SUMMARY": "sim.md"}
    for name, edit, status, text in (
        ("port", "sed -i 's/port: 80/port: 8080/' charts/shop/values.yaml", 0, "restarts the Pods"),
        (
            "selector",
            "sed -i 's|app.kubernetes.io/instance|instance|' charts/shop/templates/_helpers.tpl",
            1,
            "deployment.yaml:",
        ),
    ):
        shell(f"git clone origin {name} && cd {name} && {edit} && {commit}", folder)
        ended = shell(" && ".join(commands), folder / name, variables)
        written = "".join(file.read_text() for file in (folder / name).glob("sim.*"))
        if ended.returncode != status or text not in written:
            yield f"a changed {name} ended with {ended.returncode}:\n{written}{ended.stderr[-500:]}"
        if touched := shell("git status --porcelain --untracked-files=no", folder / name).stdout:
            yield f"the work tree was changed: {touched}"


def results(scratch: Path) -> Iterator[tuple[str, list[str]]]:
    for workflow in blocks("docs/ci.md", "yaml"):
        yield workflow.splitlines()[0], list(workflow_faults(workflow, Path(tempfile.mkdtemp(dir=scratch))))
    for page in ("README.md", "docs/tutorial.md"):
        yield page, list(page_faults(page, Path(tempfile.mkdtemp(dir=scratch))))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "sim").symlink_to(args.sim)
        os.environ["PATH"] = f"{scratch}{os.pathsep}{os.environ['PATH']}"
        return report(results(Path(scratch)))


if __name__ == "__main__":
    sys.exit(main())
