"""A kopf operator that keeps a ConfigMap for each Queue. It is correct unless `--bug setting-kept` plants a bug."""

import os
import re
import sys
import threading
import time
from http import HTTPStatus
from typing import Any

import kopf
from kubernetes import client, config

NAMESPACE = "default"
GROUP, VERSION, PLURAL = "demo.example.com", "v1", "queues"
HAS_BUG = sys.argv[1:] == ["--bug", "setting-kept"]
one_at_a_time = threading.Lock()


@kopf.on.login()
def login(**kwargs: Any) -> kopf.ConnectionInfo | None:
    return kopf.login_with_kubeconfig(**kwargs)


@kopf.on.event(GROUP, VERSION, PLURAL)
@kopf.on.event("", "v1", "configmaps", labels={"operator": "queues"})
def on_event(body: kopf.Body, **_: Any) -> None:
    # kopf does not retry the handler of an event.
    for attempt in range(5):
        try:
            with one_at_a_time:
                return reconcile(body["metadata"]["name"])
        except client.ApiException:
            time.sleep(0.01 * 2**attempt)


def reconcile(name: str) -> None:
    queues: Any = client.CustomObjectsApi().list_namespaced_custom_object(
        GROUP, VERSION, NAMESPACE, PLURAL, field_selector=f"metadata.name={name}"
    )
    for queue in queues["items"]:
        spec = queue.get("spec", {})
        data = {"durable": str(spec.get("durable", True)), "maxLength": str(spec.get("maxLength", 0))}
        for key, value in spec.get("settings", {}).items():
            data["setting." + re.sub(r"[^\w.-]", "_", key, flags=re.ASCII)] = value
        ensure(queue, data)


def ensure(queue: Any, data: dict[str, str]) -> None:
    core, name = client.CoreV1Api(), queue["metadata"]["name"]
    try:
        live = core.read_namespaced_config_map(name, NAMESPACE).data or {}
    except client.ApiException as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        made: Any = {"metadata": {"name": name, "labels": {"operator": "queues"}}, "data": data}
        kopf.append_owner_reference(made, owner=queue)
        core.create_namespaced_config_map(NAMESPACE, made)
        return
    changes: dict[str, str | None] = {key: value for key, value in data.items() if live.get(key) != value}
    if not HAS_BUG:
        changes |= {key: None for key in live if key.startswith("setting.") and key not in data}
    if changes:
        core.patch_namespaced_config_map(name, NAMESPACE, {"data": changes})


if __name__ == "__main__":
    config.load_kube_config(os.environ["KUBECONFIG"])
    kopf.configure()
    kopf.run(standalone=True, namespaces=[NAMESPACE])
