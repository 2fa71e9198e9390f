"""The steps of kubectl. They run in order, and each may use what an earlier one left."""

import json
import time

from clients.objects import (
    absent,
    config_map,
    containers,
    deployment,
    images,
    manifest,
    service,
    site_definition,
    site_group,
)
from clients.tool import Tool, eventually, same, shows

HEAD_START_SECONDS = 0.5
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def version(kubectl: Tool) -> None:
    shows(kubectl("version"), r"^Server Version: v1\.\d+\.\d+")


def api_resources(kubectl: Tool) -> None:
    shows(
        kubectl("api-resources"),
        r"^configmaps +cm +v1 +true +ConfigMap$",
        r"^namespaces +ns +v1 +false +Namespace$",
        r"^deployments +deploy +apps/v1 +true +Deployment$",
    )


def create_namespace(kubectl: Tool) -> None:
    shows(kubectl(f"create namespace {kubectl.namespace}"), f"^namespace/{kubectl.namespace} created$")
    same("phase", kubectl.json(f"get namespace {kubectl.namespace}")["status"]["phase"], "Active")


def create_configmap(kubectl: Tool) -> None:
    create = "create configmap settings --from-literal mode=safe --from-literal colour=grün"
    shows(kubectl(create), "^configmap/settings created$")
    same("data", kubectl.json("get configmap settings")["data"], {"mode": "safe", "colour": "grün"})
    shows(kubectl.refusal(create), "already exists")


def create_secret(kubectl: Tool) -> None:
    shows(kubectl("create secret generic login --from-literal user=shop"), "^secret/login created$")
    secret = kubectl.json("get secret login")
    same("type and data", (secret["type"], secret["data"]), ("Opaque", {"user": "c2hvcA=="}))


def create_deployment(kubectl: Tool) -> None:
    shows(kubectl("create deployment web --image web:1 --replicas 2 --port 8080"), "^deployment.apps/web created$")
    spec = kubectl.json("get deployment web")["spec"]
    same("replicas and strategy", (spec["replicas"], spec["strategy"]["type"]), (2, "RollingUpdate"))
    same("ports", spec["template"]["spec"]["containers"][0]["ports"], [{"containerPort": 8080, "protocol": "TCP"}])


def apply_twice(kubectl: Tool) -> None:
    for outcome in "created", "unchanged":
        output = kubectl("apply -f -", stdin=deployment("api", "api:1", ("KEPT", "DROPPED")) + service("api"))
        shows(output, f"^deployment.apps/api {outcome}$", f"^service/api {outcome}$")


def diff(kubectl: Tool) -> None:
    same("an empty diff", kubectl("diff -f -", stdin=service("api")), "")
    output = kubectl("diff -f -", stdin=deployment("api", "api:2", ("KEPT", "DROPPED")), status=1)
    shows(output, r"^- +image: api:1$", r"^\+ +image: api:2$")
    same("images after a dry run", images(kubectl, "api"), {"app": "api:1"})


def apply_a_removal(kubectl: Tool) -> None:
    shows(kubectl("apply -f -", stdin=deployment("api", "api:1", ("KEPT",))), "^deployment.apps/api configured$")
    same("env", containers(kubectl, "api")[0]["env"], [{"name": "KEPT", "value": "1"}])


def apply_server_side(kubectl: Tool) -> None:
    output = kubectl("apply --server-side --field-manager alice -f -", stdin=config_map("owned", mode="safe"))
    shows(output, "^configmap/owned serverside-applied$")
    entries = kubectl.json("get configmap owned --show-managed-fields")["metadata"]["managedFields"]
    same(
        "managedFields",
        [(entry["manager"], entry["operation"], entry["fieldsV1"]) for entry in entries],
        [("alice", "Apply", {"f:data": {"f:mode": {}}})],
    )


def apply_server_side_with_a_conflict(kubectl: Tool) -> None:
    apply, body = "apply --server-side --field-manager bob -f -", config_map("owned", mode="fast")
    shows(kubectl.refusal(apply, stdin=body), r'conflict with "alice": \.data\.mode')
    kubectl(apply, "--force-conflicts", stdin=body)
    same("data once forced", kubectl.json("get configmap owned")["data"], {"mode": "fast"})


def apply_an_unknown_field(kubectl: Tool) -> None:
    shows(
        kubectl.refusal("apply -f -", stdin=deployment("typo", "typo:1", replica=2)), r'unknown field "spec\.replica"'
    )
    absent(kubectl, "deployment typo")


def apply_a_custom_resource(kubectl: Tool) -> None:
    group = site_group(kubectl)
    shows(kubectl("apply -f -", stdin=site_definition(group)), f"/sites.{group} created$")
    shows(kubectl(f"wait --for condition=Established crd/sites.{group}"), "condition met$")
    eventually(lambda: kubectl(f"api-resources --api-group {group}"), f"^sites +{group}/v1 +true +Site$")
    for outcome in "created", "unchanged":
        output = kubectl("apply -f -", stdin=manifest(f"{group}/v1", "Site", "blog", spec={"host": "blog.test"}))
        shows(output, f"^site.{group}/blog {outcome}$")
    same("spec", kubectl.json(f"get sites.{group} blog")["spec"], {"host": "blog.test", "size": 2})


def patch_strategic(kubectl: Tool) -> None:
    patch = json.dumps({"spec": {"template": {"spec": {"containers": [{"name": "proxy", "image": "proxy:1"}]}}}})
    shows(kubectl("patch deployment web -p", patch), "^deployment.apps/web patched$")
    same("images", images(kubectl, "web"), {"proxy": "proxy:1", "web": "web:1"})
    shows(kubectl("patch deployment web -p", patch), r"patched \(no change\)$")


def patch_merge(kubectl: Tool) -> None:
    patch = json.dumps({"data": {"colour": None, "size": "2"}})
    shows(kubectl("patch configmap settings --type merge -p", patch), "^configmap/settings patched$")
    same("data", kubectl.json("get configmap settings")["data"], {"mode": "safe", "size": "2"})


def patch_json(kubectl: Tool) -> None:
    path, command = "/data/mode", "patch configmap settings --type json -p"
    patch = json.dumps(
        [{"op": "test", "path": path, "value": "safe"}, {"op": "replace", "path": path, "value": "fast"}]
    )
    shows(kubectl(command, patch), "^configmap/settings patched$")
    same("mode", kubectl.json("get configmap settings")["data"]["mode"], "fast")
    shows(kubectl.refusal(command, patch), "is invalid")


def patch_strategic_on_a_custom_resource(kubectl: Tool) -> None:
    command, patch = f"patch sites.{site_group(kubectl)} blog", json.dumps({"spec": {"size": 3}})
    shows(kubectl.refusal(command, "-p", patch), r"strategic-merge-patch\+json is not supported")
    shows(kubectl(command, "--type", "merge", "-p", patch), "/blog patched$")


def label(kubectl: Tool) -> None:
    shows(kubectl("label configmap settings tier=front old=yes"), "^configmap/settings labeled$")
    shows(kubectl("label configmap settings old-"), "^configmap/settings unlabeled$")
    same("labels", kubectl.json("get configmap settings")["metadata"]["labels"], {"tier": "front"})


def annotate(kubectl: Tool) -> None:
    shows(kubectl("annotate service api example.com/owner=shop"), "^service/api annotated$")
    annotations = kubectl.json("get service api")["metadata"]["annotations"]
    same("annotations", (annotations["example.com/owner"], LAST_APPLIED in annotations), ("shop", True))


def scale(kubectl: Tool) -> None:
    for flags, replicas in ("--replicas 4", 4), ("--current-replicas 4 --replicas 3", 3):  # a PATCH, then a PUT
        shows(kubectl(f"scale deployment web {flags}"), "^deployment.apps/web scaled$")
        same("replicas", kubectl.json("get deployment web")["spec"]["replicas"], replicas)


def set_image(kubectl: Tool) -> None:
    shows(kubectl("set image deployment/web web=web:2"), "^deployment.apps/web image updated$")
    same("images", images(kubectl, "web"), {"proxy": "proxy:1", "web": "web:2"})


def rollout_restart(kubectl: Tool) -> None:
    generation = kubectl.json("get deployment web")["metadata"]["generation"]
    shows(kubectl("rollout restart deployment/web"), "^deployment.apps/web restarted$")
    web = kubectl.json("get deployment web")
    same("generation", web["metadata"]["generation"], generation + 1)
    same("annotations", list(web["spec"]["template"]["metadata"]["annotations"]), ["kubectl.kubernetes.io/restartedAt"])


def get_tables(kubectl: Tool) -> None:
    shows(
        kubectl(f"get deployments,services,configmaps,secrets,sites.{site_group(kubectl)}"),
        r"^NAME +READY +UP-TO-DATE +AVAILABLE +AGE$",
        r"^deployment.apps/web +\d/3 +\d +\d +\d\w+$",
        r"^NAME +TYPE +CLUSTER-IP +EXTERNAL-IP +PORT\(S\) +AGE$",
        r"^service/api +ClusterIP +[\d.]+ +<none> +80/TCP ",
        r"^NAME +DATA +AGE$",
        r"^configmap/settings +2 ",
        r"^NAME +TYPE +DATA +AGE$",
        r"^secret/login +Opaque +1 ",
        r"^NAME +HOST$",
        r"/blog +blog\.test$",
    )


def get_yaml(kubectl: Tool) -> None:
    shows(
        kubectl("get deployment api -o yaml"),
        "^apiVersion: apps/v1$",
        "^kind: Deployment$",
        r"^  uid: [0-9a-f-]{36}$",
        r'^  resourceVersion: "\d+"$',
        f"^  namespace: {kubectl.namespace}$",
        "^ +imagePullPolicy: IfNotPresent$",
    )


def get_by_label(kubectl: Tool) -> None:
    for selector in "tier=front", "tier in (front, back),!old":
        same(selector, kubectl("get configmaps -o name -l", selector).split(), ["configmap/settings"])
    same("tier=back", kubectl("get configmaps -o name -l tier=back").split(), [])


def get_by_field(kubectl: Tool) -> None:
    for selector, name in ("metadata.name=web", "web"), ("metadata.name!=web", "api"):
        same(
            selector, kubectl("get deployments -o name --field-selector", selector).split(), [f"deployment.apps/{name}"]
        )


def get_in_all_namespaces(kubectl: Tool) -> None:
    elsewhere = Tool(kubectl.path, kubectl.home, "default")
    shows(
        elsewhere("get deployments -A"),
        "^NAMESPACE +NAME ",
        f"^{kubectl.namespace} +api ",
        f"^{kubectl.namespace} +web ",
    )


def get_and_watch(kubectl: Tool) -> None:
    kubectl("apply -f -", stdin=config_map("watched", first="1"))
    with kubectl.started("get configmaps -w --output-watch-events") as watch:
        eventually(watch.output, r"^ADDED +watched +1 ")
        kubectl("apply -f -", stdin=config_map("watched", first="1", second="2"))
        eventually(watch.output, r"^MODIFIED +watched +2 ")
        kubectl("delete configmap watched")
        eventually(watch.output, r"^DELETED +watched +2 ")


def describe(kubectl: Tool) -> None:
    shows(kubectl("describe deployment web"), r"^Replicas: +3 desired", r"^ +Image: +web:2$", "^Events:")
    shows(kubectl("describe service api"), r"^Selector: +app=api$", r"^TargetPort: +80/TCP$")
    shows(kubectl(f"describe sites.{site_group(kubectl)} blog"), r"^Kind: +Site$", r"^ +Host: +blog\.test$")


def explain_a_built_in_kind(kubectl: Tool) -> None:
    shows(kubectl("explain deployment.spec.replicas"), r"^KIND: +Deployment$", r"^FIELD: replicas <integer>$")


def explain_a_custom_resource(kubectl: Tool) -> None:
    group = site_group(kubectl)
    eventually(lambda: kubectl("get --raw /openapi/v3"), f"apis/{group}/v1")
    shows(
        kubectl(f"explain sites.spec.size --api-version {group}/v1"),
        r"^FIELD: size <integer>$",
        "How many copies serve the site",
    )


def wait_for_a_condition(kubectl: Tool) -> None:
    site = f"sites.{site_group(kubectl)}/blog"
    patch = json.dumps({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    with kubectl.started(f"wait --for condition=Ready {site}") as wait:
        time.sleep(HEAD_START_SECONDS)
        same("output before the change", wait.output(), "")
        kubectl(f"patch {site} --subresource status --type merge -p", patch)
        shows(wait.finish(), "/blog condition met$")


def delete_with_a_finalizer(kubectl: Tool) -> None:
    kubectl(
        "create -f -", stdin=manifest("v1", "ConfigMap", "guarded", metadata={"finalizers": ["example.com/backup"]})
    )
    with kubectl.started("delete configmap guarded") as delete:
        eventually(delete.output, '^configmap "guarded" deleted')
        shows(kubectl("get configmap guarded -o yaml"), "^  deletionTimestamp: ")
        kubectl("patch configmap guarded --type merge -p", json.dumps({"metadata": {"finalizers": None}}))
        delete.finish()
    absent(kubectl, "configmap guarded")


def auth_can_i(kubectl: Tool) -> None:
    same("answer", kubectl("auth can-i create deployments").strip(), "yes")


KUBECTL_STEPS = (
    version,
    api_resources,
    create_namespace,
    create_configmap,
    create_secret,
    create_deployment,
    apply_twice,
    diff,
    apply_a_removal,
    apply_server_side,
    apply_server_side_with_a_conflict,
    apply_an_unknown_field,
    apply_a_custom_resource,
    patch_strategic,
    patch_merge,
    patch_json,
    patch_strategic_on_a_custom_resource,
    label,
    annotate,
    scale,
    set_image,
    rollout_restart,
    get_tables,
    get_yaml,
    get_by_label,
    get_by_field,
    get_in_all_namespaces,
    get_and_watch,
    describe,
    explain_a_built_in_kind,
    explain_a_custom_resource,
    wait_for_a_condition,
    delete_with_a_finalizer,
    auth_can_i,
)
