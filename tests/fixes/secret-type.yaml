description: "delete and create it again"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: app}, data: {username: YQ==}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: app}, type: kubernetes.io/basic-auth, data: {
          username: YQ==}}]}
- {type: write, manager: admin, verb: delete, target: {apiVersion: v1, kind: Secret, name: app}}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
