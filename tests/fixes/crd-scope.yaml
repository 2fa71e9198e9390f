description: "deleting a CRD deletes all its objects"
events:
- {type: deploy, objects: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.demo.example},
        spec: {group: demo.example, scope: Namespaced, names: {kind: Site, plural: sites}, versions: [{name: v1, served: true,
              storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {
                          type: integer}}}}}}}]}}]}
- {type: deploy, objects: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.demo.example},
        spec: {group: demo.example, scope: Cluster, names: {kind: Site, plural: sites}, versions: [{name: v1, served: true,
              storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {
                          type: integer}}}}}}}]}}]}
- {type: deploy, objects: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.demo.example},
        spec: {group: demo.example, scope: Namespaced, names: {kind: Site, plural: sites}, versions: [{name: v1, served: true,
              storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {
                          type: integer}}}}}}}]}}]}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
