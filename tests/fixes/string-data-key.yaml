description: "move the key from `stringData` to `data`"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {a: '1', b: '2'}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {a: '1'}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {a: '1'}, data: {b: Mg==}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {a: '1'}}]}
- {type: redeploy}
expect: {client-side-apply: [stale-field]}
