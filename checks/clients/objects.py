"""The manifests that the steps send, and ways to read them back."""

import json

from clients.tool import Tool, shows
from common import Json


def manifest(api_version: str, kind: str, name: str, **content: Json) -> str:
    metadata = {"name": name} | content.pop("metadata", {})
    return json.dumps({"apiVersion": api_version, "kind": kind, "metadata": metadata} | content) + "\n"


def config_map(name: str, **data: str) -> str:
    return manifest("v1", "ConfigMap", name, data=data)


def deployment(name: str, image: str, env: tuple[str, ...] = (), **spec: Json) -> str:
    container = {"name": "app", "image": image, "env": [{"name": key, "value": "1"} for key in env]}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    return manifest(
        "apps/v1", "Deployment", name, spec={"selector": {"matchLabels": {"app": name}}, "template": template} | spec
    )


def service(name: str) -> str:
    return manifest("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80}]})


def site_group(kubectl: Tool) -> str:
    return f"{kubectl.namespace}.example.com"


def site_definition(group: str) -> str:
    size = {"type": "integer", "default": 2, "description": "How many copies serve the site."}
    schema = {
        "type": "object",
        "properties": {
            "spec": {"type": "object", "properties": {"host": {"type": "string"}, "size": size}},
            "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        },
    }
    return manifest(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        f"sites.{group}",
        spec={
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Site", "plural": "sites"},
            "versions": [
                {
                    "name": "v1",
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": schema},
                    "additionalPrinterColumns": [{"name": "Host", "type": "string", "jsonPath": ".spec.host"}],
                }
            ],
        },
    )


def containers(kubectl: Tool, name: str) -> list[Json]:
    return list(kubectl.json(f"get deployment {name}")["spec"]["template"]["spec"]["containers"])


def images(kubectl: Tool, name: str) -> dict[str, str]:
    return {container["name"]: container["image"] for container in containers(kubectl, name)}


def absent(kubectl: Tool, what: str) -> None:
    shows(kubectl.refusal(f"get {what}"), r"\(NotFound\)")
