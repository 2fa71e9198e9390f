description: "give the value the type"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: 1}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1'}}]}
- {type: redeploy}
expect: {server-side-apply: [rejected]}
