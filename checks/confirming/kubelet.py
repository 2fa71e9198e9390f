"""A stand-in for the kubelets and a volume provisioner. No container runs, and none fails."""

import itertools
import time

from common import Json

from .api import MERGE_PATCH, Api, Collection
from .paths import value_at
from .scheduler import OUR_NODE, choose_node

# These addresses are reserved for documentation, so an operator that calls its Pods reaches nobody. Endpoints may not
# have loopback addresses.
NODE_ADDRESSES = [f"192.0.2.{host}" for host in range(2, 255)]
POD_ADDRESSES = [f"{network}.{host}" for network in ("198.51.100", "203.0.113") for host in range(2, 255)]
NOT_READY = "node.kubernetes.io/not-ready"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def condition(name: str, holds: bool) -> Json:
    return {"type": name, "status": str(holds), "lastTransitionTime": now()}


def is_true(holder: Json, name: str) -> bool:
    return bool(value_at(holder, f'.status.conditions[type="{name}"].status') == "True")


def gates_are_open(pod: Json) -> bool:
    return all(is_true(pod, gate["conditionType"]) for gate in pod["spec"].get("readinessGates", []))


def container_status(pod: Json, container: Json, is_running: bool, is_ready: bool) -> Json:
    completed = {"exitCode": 0, "reason": "Completed", "startedAt": now(), "finishedAt": now()}
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": container["image"],
        "containerID": f"containerd://{pod['metadata']['uid']}-{container['name']}",
        "ready": is_ready,
        "started": is_running,
        "restartCount": 0,
        "state": {"running": {"startedAt": now()}} if is_running else {"terminated": completed},
    }


def started_status(pod: Json, host_ip: str, pod_ip: str) -> Json:
    """A Pod that always restarts runs. Any other has done its work."""
    runs = pod["spec"]["restartPolicy"] == "Always"
    holds = {"Initialized": True, "PodScheduled": True, "ContainersReady": runs, "Ready": runs and gates_are_open(pod)}
    return {
        "phase": "Running" if runs else "Succeeded",
        "startTime": now(),
        "hostIP": host_ip,
        "hostIPs": [{"ip": host_ip}],
        "podIP": pod_ip,
        "podIPs": [{"ip": pod_ip}],
        "conditions": [condition(name, value) for name, value in holds.items()],
        "containerStatuses": [container_status(pod, it, runs, runs) for it in pod["spec"]["containers"]],
        "initContainerStatuses": [
            container_status(pod, it, runs and it.get("restartPolicy") == "Always", True)
            for it in pod["spec"].get("initContainers", [])
        ],
    }


class Kubelet:
    """A write that loses a race is not retried here: the write that won leads to another sync."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.node_addresses, self.pod_addresses = itertools.cycle(NODE_ADDRESSES), itertools.cycle(POD_ADDRESSES)

    def add_node_if_none(self) -> None:
        if self.api.items("/api/v1/nodes"):
            return
        labels = {"kubernetes.io/hostname": OUR_NODE, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        resources = {"cpu": "64", "memory": "256Gi", "pods": "110"}
        info = {"operatingSystem": "linux", "architecture": "amd64"}
        status = {"capacity": resources, "allocatable": resources, "nodeInfo": info}
        self.api.send("POST", "/api/v1/nodes", {"metadata": {"name": OUR_NODE, "labels": labels}, "status": status})

    def sync(self, written: set[str]) -> None:
        """`written` has the resources that were written to since the last call, so an idle cluster costs nothing."""
        if written & {"nodes", "pods"}:
            nodes, pods = self.api.items("/api/v1/nodes"), self.api.items("/api/v1/pods")
            for node in nodes:
                self.sync_node(node)
            for pod in pods:
                self.sync_pod(pod, nodes, pods)
        if "persistentvolumeclaims" in written:
            for claim in self.api.items("/api/v1/persistentvolumeclaims"):
                self.sync_claim(claim)

    def sync_node(self, node: Json) -> None:
        name, taints = node["metadata"]["name"], node["spec"].get("taints", [])
        path = f"/api/v1/nodes/{name}"
        if not value_at(node, '.status.conditions[type="Ready"]'):
            ours = [{"type": "InternalIP", "address": next(self.node_addresses)}, {"type": "Hostname", "address": name}]
            status = {"conditions": [condition("Ready", True)], "addresses": node["status"].get("addresses", ours)}
            self.api.send("PATCH", f"{path}/status", {"status": status}, STRATEGIC_PATCH)
        elif is_true(node, "Ready") and (kept := [taint for taint in taints if taint["key"] != NOT_READY]) != taints:
            # The server taints each new Node, and the controller that lifts the taint would want heartbeats.
            self.api.send("PATCH", path, {"spec": {"taints": kept}}, MERGE_PATCH)

    def sync_pod(self, pod: Json, nodes: list[Json], pods: list[Json]) -> None:
        metadata, spec, phase = pod["metadata"], pod["spec"], pod["status"]["phase"]
        path = Collection("v1", "pods", metadata["namespace"]).path(metadata["name"])
        node = next((it for it in nodes if it["metadata"]["name"] == spec.get("nodeName")), None)
        is_gated = spec.get("readinessGates") and is_true(pod, "ContainersReady")
        status = None
        if "deletionTimestamp" in metadata:
            if metadata.get("deletionGracePeriodSeconds"):
                self.api.send("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}})
        elif "nodeName" not in spec:
            if name := choose_node(pod, nodes, pods):
                binding = {"metadata": {"name": metadata["name"]}, "target": {"kind": "Node", "name": name}}
                self.api.send("POST", f"{path}/binding", binding)
                spec["nodeName"] = name
        elif phase == "Pending" and (node is None or is_true(node, "Ready")):
            host_ip = value_at(node, '.status.addresses[type="InternalIP"].address') or NODE_ADDRESSES[0]
            status = started_status(pod, host_ip, host_ip if spec.get("hostNetwork") else next(self.pod_addresses))
        elif is_gated and gates_are_open(pod) != is_true(pod, "Ready"):
            status = {"conditions": [condition("Ready", gates_are_open(pod))]}
        if status:
            patch = {"metadata": {"uid": metadata["uid"]}, "status": status}
            self.api.send("PATCH", f"{path}/status", patch, STRATEGIC_PATCH)

    def sync_claim(self, claim: Json) -> None:
        metadata, spec = claim["metadata"], claim["spec"]
        if claim["status"]["phase"] != "Pending" or "deletionTimestamp" in metadata:
            return
        path = Collection("v1", "persistentvolumeclaims", metadata["namespace"]).path(metadata["name"])
        if "volumeName" not in spec:
            self.api.send("PATCH", path, {"spec": {"volumeName": f"pvc-{metadata['uid']}"}}, MERGE_PATCH)
        status = {"phase": "Bound", "accessModes": spec["accessModes"], "capacity": spec["resources"]["requests"]}
        self.api.send("PATCH", f"{path}/status", {"status": status}, MERGE_PATCH)
