description: "compare with the live object"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1'}}]}
- {type: write, manager: admin, verb: merge-patch, target: {apiVersion: v1, kind: ConfigMap, name: app}, body: {data: {
        a: '2'}}}
- {type: switch, strategy: create-or-update}
- {type: redeploy}
expect: {hash-annotation: [missed-update]}
