description: "a key with no value is null"
events:
- {type: write, manager: admin, verb: create, target: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
      name: sites.demo.example}, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {
        name: sites.demo.example}, spec: {group: demo.example, scope: Namespaced, names: {kind: Site, plural: sites}, versions: [
          {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object,
                    properties: {hosts: {type: array, items: {type: string}}}}}}}}]}}}
- {type: deploy, objects: [{apiVersion: demo.example/v1, kind: Site, metadata: {name: app}, spec: {hosts: null}}]}
- {type: deploy, objects: [{apiVersion: demo.example/v1, kind: Site, metadata: {name: app}, spec: {hosts: []}}]}
- {type: redeploy}
expect: {server-side-apply: [rejected]}
