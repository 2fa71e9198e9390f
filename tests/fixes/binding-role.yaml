description: "give the binding a new name"
events:
- {type: deploy, objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: app}, roleRef: {
          apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}}]}
- {type: deploy, objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: app}, roleRef: {
          apiGroup: rbac.authorization.k8s.io, kind: Role, name: b}}]}
- {type: undeploy, targets: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, name: app}]}
- {type: deploy, objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: app-b}, roleRef: {
          apiGroup: rbac.authorization.k8s.io, kind: Role, name: b}}]}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
