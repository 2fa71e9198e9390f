description: "server-side apply and three-way patches do"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1', b: '2'}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1'}}]}
- {type: switch, strategy: client-side-apply}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1', b: '2'}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1'}}]}
- {type: redeploy}
expect: {merge-patch: [stale-field]}
