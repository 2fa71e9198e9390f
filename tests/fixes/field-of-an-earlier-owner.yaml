description: "remove the field once"
events:
- {type: write, manager: admin, verb: create, target: {apiVersion: v1, kind: ConfigMap, name: app}, body: {apiVersion: v1,
      kind: ConfigMap, metadata: {name: app}, data: {a: '1', b: '2'}}}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1', b: '2'}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1'}}]}
- {type: write, manager: admin, verb: merge-patch, target: {apiVersion: v1, kind: ConfigMap, name: app}, body: {data: {
        b: null}}}
- {type: redeploy}
expect: {server-side-apply: [stale-field]}
