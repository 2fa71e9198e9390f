"""A throw-away cluster: the real server and controllers, a stand-in for the Nodes, and the operator."""

import contextlib
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import Json
from real_apiserver import real_apiserver, running

from . import NotPlayed
from .api import Api
from .audit import AuditLog, policy
from .faults import Faults
from .kubelet import Kubelet
from .process import Operator, write_kubeconfig
from .proxy import proxy
from .redact import Redactor
from .writers import Writers, wait_for

CONTROLLERS = (
    "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,garbagecollector,namespace,serviceaccount,"
    "endpoint,endpointslice,pvc-protection,pv-protection,clusterrole-aggregation"
)
# Objects are read at past resourceVersions, and the log must stay one file.
SERVER_FLAGS = ["--etcd-compaction-interval=0", "--audit-log-maxsize=100000"]


@dataclass(frozen=True)
class Setup:
    """What is the same for each cluster."""

    inputs: list[Json]
    command: list[str]
    account: tuple[str, str] | None  # The namespace and the name.
    quiet: float
    redactor: Redactor
    note: Callable[[str], None]

    def user(self) -> tuple[str, list[str]]:
        """The operator's name and groups. A static token for these needs no ServiceAccount object."""
        if not self.account:
            return "operator", ["system:masters"]
        namespace, name = self.account
        groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
        return f"system:serviceaccount:{namespace}:{name}", groups


class Cluster:
    """All that it starts ends with `stack`."""

    def __init__(self, stack: contextlib.ExitStack, setup: Setup, has_faults: bool) -> None:
        self.stack = stack
        self.home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="confirm-")))
        log, kubeconfig, (user, groups) = self.home / "audit.log", self.home / "kubeconfig", setup.user()
        log.touch()
        server = stack.enter_context(
            real_apiserver(log, audit_policy=policy(user), users={user: groups}, more_flags=SERVER_FLAGS)
        )
        self.api = Api(server)
        self.log = AuditLog(stack.enter_context(log.open("rb")), user, setup.redactor)
        self.writers = Writers(self.api, setup.redactor, setup.note)
        self.kubelet = Kubelet(self.api)
        self.faults = Faults(self.api)
        url = stack.enter_context(proxy(self.api, self.faults)) if has_faults else server.url
        write_kubeconfig(kubeconfig, url, server.certificate, server.tokens[user])
        self.operator = Operator(setup.command, self.home, kubeconfig, server.kubeconfig)
        stack.callback(self.operator.kill)

    def start_controllers(self) -> None:
        """Call it after the CRDs are applied, since the garbage collector looks for new kinds only every 30 s."""
        self.kubelet.add_node_if_none()
        log = self.home / "controllers.log"
        flags = [f"--kubeconfig={self.api.server.kubeconfig}", f"--controllers={CONTROLLERS}", "--secure-port=0"]
        flags += ["--leader-elect=false", "--kube-api-qps=100", "--kube-api-burst=200"]
        manager = self.stack.enter_context(running(["kube-controller-manager", *flags], log))

        # The garbage collector is the last to be ready, and shows it by deleting an object whose owner is absent.
        path = "/api/v1/namespaces/default/configmaps"
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "absent-owner", "uid": str(uuid.uuid4())}
        self.api.send("POST", path, {"metadata": {"name": "confirm-orphan", "ownerReferences": [owner]}})

        def is_ready() -> bool:
            if manager.poll() is not None:
                raise NotPlayed(f"kube-controller-manager ended: {log.read_text()[-300:].strip()}")
            return self.api.send("GET", f"{path}/confirm-orphan").code == 404

        wait_for("kube-controller-manager", is_ready)
