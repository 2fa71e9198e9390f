"""Running the operator's command."""

import base64
import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from . import NotPlayed

# The variables by which client-go, Helm, Terraform and Ansible find a cluster.
STRIPPED = (
    *("KUBERNETES_SERVICE_", "KUBERNETES_PORT", "KUBERNETES_MASTER", "HELM_KUBE", "K8S_AUTH_"),
    *("KUBE_CONFIG_PATH", "KUBE_CTX", "KUBE_HOST", "KUBE_TOKEN"),
)
GRACE_SECONDS = 10


def write_kubeconfig(file: Path, url: str, authority: Path, token: str) -> None:
    cluster = {"server": url, "certificate-authority-data": base64.b64encode(authority.read_bytes()).decode()}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "real",
        "clusters": [{"name": "real", "cluster": cluster}],
        "users": [{"name": "real", "user": {"token": token}}],
        "contexts": [{"name": "real", "context": {"cluster": "real", "user": "real"}}],
    }
    file.touch(0o600)
    file.write_text(json.dumps(config, indent=2))


def is_computing(pid: int) -> bool:
    """Whether a thread of the process or its descendants runs, or waits for a core. Only Linux tells."""
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            if (thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R"):
                return True
            with contextlib.suppress(OSError):
                if any(is_computing(int(child)) for child in (thread / "children").read_bytes().split()):
                    return True
    return False


class Operator:
    def __init__(self, command: list[str], home: Path, kubeconfig: Path, other_kubeconfig: Path) -> None:
        self.command, self.output = command, home / "operator.log"
        self.process: subprocess.Popen[bytes] | None = None
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(STRIPPED)}
        no_proxy = ",".join(filter(None, [self.env.get("NO_PROXY") or self.env.get("no_proxy"), "127.0.0.1"]))
        self.env |= {
            "KUBECONFIG": str(kubeconfig),
            "SIM_OTHER_KUBECONFIG": str(other_kubeconfig),
            "KUBECACHEDIR": str(home / "cache"),
            "NO_PROXY": no_proxy,
            "no_proxy": no_proxy,
        }

    def start(self) -> None:
        with self.output.open("wb") as out:
            try:
                self.process = subprocess.Popen(
                    self.command, env=self.env, stdin=subprocess.DEVNULL, stdout=out, stderr=out, start_new_session=True
                )
            except OSError as error:
                raise NotPlayed(f"the command did not start: {error}") from None

    def exit_status(self) -> int | None:
        return self.process.poll() if self.process else None

    def is_computing(self) -> bool:
        return self.process is not None and is_computing(self.process.pid)

    def last_words(self) -> str:
        """The first line of Go's panic says more than the end of its stack does."""
        lines = self.output.read_text(errors="replace").strip().splitlines() or ["no output"]
        return next((line for line in lines if line.startswith(("panic:", "fatal error:"))), lines[-1])

    def stop(self) -> None:
        if self.process:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self.process.pid, signal.SIGTERM)
                self.process.wait(GRACE_SECONDS)
        self.kill()

    def kill(self) -> None:
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None
