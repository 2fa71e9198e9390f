description: "give the new content a new name"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '1'}, immutable: true}]}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: '2'}, immutable: true}]}
- {type: undeploy, targets: [{apiVersion: v1, kind: ConfigMap, name: app}]}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app-2}, data: {a: '2'}, immutable: true}]}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
