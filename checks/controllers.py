"""Holds the fake to Kubernetes' own controllers. It is a command for `sim run --ready never`.

kube-controller-manager is the operator, and this script plays the user and a node.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

REPLICAS = 20
PATIENCE_SECONDS = 90
CONTROLLERS = "deployment,replicaset,garbagecollector,namespace"
READY = json.dumps({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})


def kubectl(*words: str, check: bool = True) -> str:
    command = ["kubectl", "--kubeconfig", os.environ["SIM_OTHER_KUBECONFIG"], "--namespace", "shop", *words]
    return subprocess.run(command, check=check, stdout=subprocess.PIPE, text=True).stdout


def items(resource: str) -> Any:
    return json.loads(kubectl("get", resource, "--output", "json"))["items"]


def wait_until(what: str, is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            sys.exit(f"never saw that {what}")
        time.sleep(0.1)
    print(what, flush=True)


def has_rolled_out(image: str) -> bool:
    """Marks each new Pod Ready on the way."""
    pods = items("pods")
    pending = [pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Pending"]
    if pending:
        kubectl("patch", "pods", *pending, "--subresource", "status", "--patch", READY, check=False)
    images = [pod["spec"]["containers"][0]["image"] for pod in pods]
    status = items("deployments")[0]["status"]
    counts = [status.get(field) for field in ("replicas", "updatedReplicas", "availableReplicas")]
    return images == [image] * REPLICAS and counts == [REPLICAS] * 3


def deploy() -> None:
    kubectl("create", "deployment", "web", "--image", "web:1", "--replicas", str(REPLICAS))
    wait_until("web:1 is rolled out", lambda: has_rolled_out("web:1"))


def play() -> None:
    kubectl("create", "namespace", "shop")
    kubectl("create", "serviceaccount", "default")
    deploy()
    kubectl("set", "image", "deployment/web", "web=web:2")
    wait_until("web:2 is rolled out", lambda: has_rolled_out("web:2"))
    kubectl("delete", "deployment", "web")
    wait_until("the garbage is collected", lambda: not items("pods,replicasets"))
    deploy()
    kubectl("delete", "namespace", "shop", "--wait=false")
    wait_until("the namespace is gone", lambda: "shop" not in kubectl("get", "namespaces") and not items("pods"))


def main() -> None:
    flags = ["--kubeconfig", os.environ["KUBECONFIG"], "--controllers", CONTROLLERS, "--secure-port", "0"]
    with subprocess.Popen(["kube-controller-manager", *flags]) as manager:
        try:
            play()
        finally:
            manager.terminate()


if __name__ == "__main__":
    main()
