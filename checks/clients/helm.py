"""The steps of Helm."""

from clients.objects import absent, config_map, deployment, images, service
from clients.tool import Tool, same, shows


class Release:
    """One release of a tiny chart, whose upgrade changes an image and drops a ConfigMap."""

    def __init__(self, name: str, helm: Tool, kubectl: Tool) -> None:
        self.name, self.helm, self.kubectl, self.chart = name, helm, kubectl, helm.home / name
        own_name = "{{ .Release.Name }}"
        files = {
            "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 0.1.0\n",
            "values.yaml": "image: shop:1\nbanner: true\n",
            "templates/deployment.yaml": deployment(own_name, "{{ .Values.image }}"),
            "templates/service.yaml": service(own_name),
            "templates/banner.yaml": "{{ if .Values.banner }}\n" + config_map(own_name, text="hello") + "{{ end }}\n",
        }
        (self.chart / "templates").mkdir(parents=True)
        for path, content in files.items():
            (self.chart / path).write_text(content)

    def is_as_installed(self) -> None:
        same("images", images(self.kubectl, self.name), {"app": "shop:1"})
        same("data", self.kubectl.json(f"get configmap {self.name}")["data"], {"text": "hello"})

    def install(self) -> None:
        shows(self.helm(f"install {self.name}", str(self.chart)), "^STATUS: deployed$", "^REVISION: 1$")
        self.is_as_installed()

    def upgrade(self) -> None:
        output = self.helm(f"upgrade {self.name} --set image=shop:2,banner=false", str(self.chart))
        shows(output, "^STATUS: deployed$", "^REVISION: 2$")
        same("images", images(self.kubectl, self.name), {"app": "shop:2"})
        absent(self.kubectl, f"configmap {self.name}")

    def rollback(self) -> None:
        shows(self.helm(f"rollback {self.name} 1"), "Rollback was a success")
        self.is_as_installed()

    def history(self) -> None:
        same(
            "history",
            [(entry["revision"], entry["status"]) for entry in self.helm.json(f"history {self.name}")],
            [(1, "superseded"), (2, "superseded"), (3, "deployed")],
        )

    def uninstall(self) -> None:
        shows(self.helm(f"uninstall {self.name}"), f'^release "{self.name}" uninstalled$')
        left = self.kubectl("get deployments,services,configmaps,secrets -o name").split()
        same("objects left", [name for name in left if self.name in name], [])
