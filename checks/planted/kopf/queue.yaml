apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.demo.example.com
spec:
  group: demo.example.com
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              durable: {type: boolean, default: true}
              maxLength: {type: integer, minimum: 1}
              settings: {type: object, additionalProperties: {type: string}}
---
apiVersion: demo.example.com/v1
kind: Queue
metadata:
  name: orders
spec:
  maxLength: 1000
