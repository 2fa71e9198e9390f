apiVersion: v1
kind: ServiceAccount
metadata: {name: operator, namespace: sites}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: site-operator}
rules:
  - {apiGroups: [example.com], resources: [sites], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: site-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: sites}]
