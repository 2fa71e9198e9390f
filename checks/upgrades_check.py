#!/usr/bin/env python3
"""Hold `sim check --tool helm` to what the Helm on PATH does on the real server of KUBECONFIG.

Run it under real_apiserver.py. Each folder holds two charts, `a` and `b`, and the upgrade is from the first to the second.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from common import program, report

POLL_SECONDS = 0.5


def kubectl(*arguments: str) -> str:
    return subprocess.run(["kubectl", *arguments], capture_output=True, text=True, check=True).stdout


def complete_jobs(namespace: str) -> None:
    """The real server has no controllers, and Helm waits for its hooks."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    conditions = [{"type": name, "status": "True"} for name in ("SuccessCriteriaMet", "Complete")]
    patch = json.dumps({"status": {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}})
    for job in json.loads(kubectl("get", "jobs", "-n", namespace, "-o", "json"))["items"]:
        if not job["status"]:
            name = job["metadata"]["name"]
            kubectl("patch", "job", name, "-n", namespace, "--subresource=status", "--type=merge", "-p", patch)


def helm_upgrade(chart: Path, namespace: str) -> str:
    """Helm's error, or nothing."""
    command = ["helm", "upgrade", "--install", "--timeout=60s", "-n", namespace, "app", str(chart)]
    helm = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while True:
        try:
            _, errors = helm.communicate(timeout=POLL_SECONDS)
        except subprocess.TimeoutExpired:
            complete_jobs(namespace)
        else:
            return errors[errors.find("Error: ") :].strip() if helm.returncode else ""


def faults(sim: str, folder: Path, namespace: str) -> list[str]:
    earlier, later = folder.resolve() / "a", folder.resolve() / "b"
    kubectl("create", "namespace", namespace)
    install = helm_upgrade(earlier, namespace)
    upgrade = install or helm_upgrade(later, namespace) or helm_upgrade(later, namespace)
    subprocess.run(["helm", "uninstall", "--no-hooks", "-n", namespace, "app"], capture_output=True, check=False)
    kubectl("delete", "customresourcedefinitions", "--all")
    if install:
        return [f"the first chart cannot be installed: {install[:300]}"]

    flags = ["--tool=helm", "--release=app", "-n", namespace, "--db=:memory:", "--format=json"]
    ours = subprocess.run([sim, "check", earlier, later, *flags], capture_output=True, text=True, check=False)
    if ours.returncode not in (0, 1):
        return [ours.stderr.strip()[:300]]
    errors = [it for it in json.loads(ours.stdout)["runs"][0]["findings"] if it["severity"] == "error"]
    told = "; ".join(f"{it['code']} in {it['object']['kind']} {it['fields'][0]['path']}" for it in errors)
    print(f"{folder.name}: Helm {'fails' if upgrade else 'passes'}, sim {told or 'passes'}", flush=True)
    if bool(upgrade) != any(it["code"] == "rejected" for it in errors):
        return [f"Helm says: {upgrade[:300] or 'nothing'}"]
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sim", type=program, help="the sim binary")
    parser.add_argument("folders", nargs="+", type=Path)
    args = parser.parse_args()
    return report((it.name, faults(args.sim, it, f"upgrade-{number}")) for number, it in enumerate(args.folders))


if __name__ == "__main__":
    sys.exit(main())
