"""A stand-in for kube-scheduler, which knows node selectors, required node affinity and taints."""

from common import Json

from .paths import value_at

OUR_NODE = "reconcile-sim"
TERMS = ".spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"


def choose_node(pod: Json, nodes: list[Json], pods: list[Json]) -> str | None:
    """The Node with the fewest Pods among those that fit."""
    if pod["spec"].get("schedulingGates") or pod["spec"]["schedulerName"] != "default-scheduler":
        return None
    # As on the fake, our Node has whatever labels are asked for while it is the only one.
    has_any_labels = [node["metadata"]["name"] for node in nodes] == [OUR_NODE]
    names = [it["metadata"]["name"] for it in nodes if tolerates(pod, it) and (has_any_labels or selects(pod, it))]
    used = [it["spec"].get("nodeName") for it in pods]
    return min(names, key=used.count, default=None)


def selects(pod: Json, node: Json) -> bool:
    labels, fields = node["metadata"].get("labels", {}), {"metadata.name": node["metadata"]["name"]}
    return pod["spec"].get("nodeSelector", {}).items() <= labels.items() and any(
        all(meets(it, labels) for it in term.get("matchExpressions", []))
        and all(meets(it, fields) for it in term.get("matchFields", []))
        for term in value_at(pod, TERMS) or [{}]
    )


def meets(requirement: Json, labels: dict[str, str]) -> bool:
    value, values = labels.get(requirement["key"]), requirement.get("values", [])
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case operator:
            if not (value and value.isdecimal() and values[0].isdecimal()):
                return False
            return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])


def tolerates(pod: Json, node: Json) -> bool:
    def covers(toleration: Json, taint: Json) -> bool:
        has_value = toleration.get("operator") == "Exists" or toleration.get("value") == taint.get("value")
        return has_value and all(toleration.get(key) in (None, taint[key]) for key in ("key", "effect"))

    taints = [taint for taint in node["spec"].get("taints", []) if taint["effect"] != "PreferNoSchedule"]
    return all(any(covers(it, taint) for it in pod["spec"].get("tolerations", [])) for taint in taints)
