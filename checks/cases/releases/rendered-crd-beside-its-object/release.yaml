apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.demo.example}
spec:
  group: demo.example
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: demo.example/v1
kind: Site
metadata: {name: blog}
