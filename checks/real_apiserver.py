#!/usr/bin/env python3
"""Run a command against a throw-away, real kube-apiserver on loopback.

    real_apiserver.py [--audit-log FILE] [--webhooks] -- COMMAND [ARG ...]

etcd and kube-apiserver come from PATH. COMMAND gets KUBECONFIG, APISERVER_URL
and APISERVER_TOKEN; both servers stop when it ends. No controller runs, so an
object changes only when a request changes it. Admission webhooks are off
unless --webhooks is given, because a manifest could point one anywhere.
"""

import argparse
import contextlib
import json
import os
import secrets
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "RequestResponse"}],
}


@dataclass(frozen=True)
class Server:
    url: str
    tokens: dict[str, str]  # By user.
    kubeconfig: Path  # Of the user `admin`.
    certificate: Path  # The server's own, followed by that of its authority.
    key: Path


def free_port() -> int:
    with socket.socket() as s:
        s.bind(("127.0.0.1", 0))
        return int(s.getsockname()[1])


@contextlib.contextmanager
def running(argv: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as out:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until_ready(url: str, token: str, server: subprocess.Popen[bytes], log: Path) -> None:
    tls = urllib.request.HTTPSHandler(context=ssl._create_unverified_context())
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)
    pending = ["/readyz", "/api/v1/namespaces/default"]
    deadline = time.monotonic() + 120
    while pending:
        if server.poll() is not None or time.monotonic() > deadline:
            sys.exit("kube-apiserver did not start:\n" + log.read_text()[-2000:])
        request = urllib.request.Request(url + pending[0], headers={"Authorization": f"Bearer {token}"})
        try:
            opener.open(request, timeout=5).close()
            pending.pop(0)
        except OSError:
            time.sleep(0.05)


def kubeconfig(url: str, token: str) -> str:
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "real",
            "clusters": [{"name": "real", "cluster": {"server": url, "insecure-skip-tls-verify": True}}],
            "users": [{"name": "real", "user": {"token": token}}],
            "contexts": [{"name": "real", "context": {"cluster": "real", "user": "real"}}],
        }
    )


@contextlib.contextmanager
def real_apiserver(
    audit_log: Path | None = None,
    *,
    audit_policy: Mapping[str, object] = AUDIT_POLICY,
    webhooks: bool = False,
    users: Mapping[str, Sequence[str]] | None = None,
    more_flags: Sequence[str] = (),
) -> Iterator[Server]:
    """`users` has the groups of each user who gets a token beside `admin`."""
    groups = {"admin": ["system:masters"], **(users or {})}
    tokens = {user: secrets.token_hex(16) for user in groups}
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        home, token = Path(folder), tokens["admin"]
        store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
        url = f"https://127.0.0.1:{port}"
        rows = [f'{tokens[user]},{user},{user},"{",".join(groups[user])}"\n' for user in groups]
        (home / "tokens.csv").write_text("".join(rows))
        (home / "kubeconfig").write_text(kubeconfig(url, token))
        (home / "kubeconfig").chmod(0o600)
        subprocess.run(["openssl", "genrsa", "-out", home / "sa.key", "2048"], check=True, capture_output=True)

        disabled = ["ServiceAccount"]
        if not webhooks:
            disabled += ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"]
        flags = [
            f"--etcd-servers={store}",
            f"--cert-dir={home}/certs",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--token-auth-file={home}/tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",
            f"--service-account-key-file={home}/sa.key",
            f"--service-account-signing-key-file={home}/sa.key",
            f"--service-account-issuer={url}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--enable-priority-and-fairness=false",
            "--disable-admission-plugins=" + ",".join(disabled),
            *more_flags,
        ]
        if audit_log:
            (home / "audit.json").write_text(json.dumps(audit_policy))
            flags += [f"--audit-policy-file={home}/audit.json", f"--audit-log-path={audit_log.resolve()}"]

        stack.enter_context(
            running(
                [
                    "etcd",
                    f"--data-dir={home}/etcd",
                    "--unsafe-no-fsync",
                    f"--listen-client-urls={store}",
                    f"--advertise-client-urls={store}",
                    f"--listen-peer-urls={peer}",
                ],
                home / "etcd.log",
            )
        )
        server = stack.enter_context(running(["kube-apiserver", *flags], home / "apiserver.log"))
        wait_until_ready(url, token, server, home / "apiserver.log")
        yield Server(url, tokens, home / "kubeconfig", home / "certs/apiserver.crt", home / "certs/apiserver.key")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--audit-log", type=Path, help="write a RequestResponse audit log here")
    parser.add_argument("--webhooks", action="store_true", help="call admission webhooks (register loopback URLs only)")
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the servers are stopped

    with real_apiserver(args.audit_log, webhooks=args.webhooks) as server:
        token = server.tokens["admin"]
        env = {"KUBECONFIG": str(server.kubeconfig), "APISERVER_URL": server.url, "APISERVER_TOKEN": token}
        return subprocess.run(args.command, env=os.environ | env, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
