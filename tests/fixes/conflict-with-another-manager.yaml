description: "force the apply to take it over"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1'}}]}
- {type: write, manager: admin, verb: merge-patch, target: {apiVersion: v1, kind: ConfigMap, name: app}, body: {data: {
        a: '2'}}}
- {type: switch, strategy: server-side-apply}
- {type: redeploy}
expect: {apply-unforced: [rejected]}
