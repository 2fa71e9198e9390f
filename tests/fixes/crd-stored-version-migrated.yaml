description: "take it out of status.storedVersions"
events:
- {type: deploy, objects: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.demo.example},
        spec: {group: demo.example, scope: Namespaced, names: {kind: Site, plural: sites}, versions: [{name: v1, served: true,
              storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {
                          type: integer}}}}}}}]}}]}
- {type: deploy, objects: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.demo.example},
        spec: {group: demo.example, scope: Namespaced, names: {kind: Site, plural: sites}, versions: [{name: v1, served: true,
              storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {
                          type: integer}}}}}}}, {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
                  properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}]}}]}
- {type: deploy, objects: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.demo.example},
        spec: {group: demo.example, scope: Namespaced, names: {kind: Site, plural: sites}, versions: [{name: v2, served: true,
              storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {
                          type: integer}}}}}}}]}}]}
- {type: write, manager: admin, verb: merge-patch, target: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
      name: sites.demo.example}, body: {status: {storedVersions: [v2]}}, subresource: status}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
