definition:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: libraries.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Library, plural: libraries}
    versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              status: {type: object, properties: {ready: {type: boolean}}}
              spec:
                type: object
                required: [image]
                x-kubernetes-validations:
                  - rule: "!(has(self.east) && has(self.west))"
                properties:
                  image: {type: string}
                  replicas: {type: integer, minimum: 0}
                  paused: {type: boolean}
                  public: {type: boolean}
                  east: {type: string}
                  west: {type: string}
                  code: {type: string, pattern: "^[A-Z]{3}-[0-9]{2}$"}
                  floors: {type: integer, minimum: 10, maximum: 12}
                  founder: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
                  refreshInterval: {type: string, default: 10m}
                  tokenSecretName: {type: string}
                  nodeSelector: {type: object, additionalProperties: {type: string}}
                  resources:
                    type: object
                    properties:
                      limits: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                      requests: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                  tolerations:
                    type: array
                    items:
                      type: object
                      properties:
                        key: {type: string}
                        operator: {type: string}
                        value: {type: string}
                        effect: {type: string}
                        tolerationSeconds: {type: integer}
                  catalog:
                    type: object
                    properties: {enabled: {type: boolean}, host: {type: string}}
                  backup:
                    type: object
                    required: [secretName]
                    properties: {secretName: {type: string}, schedule: {type: string}}
                  rooms:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      required: [name]
                      properties: {name: {type: string}, port: {type: integer}}
sample:
  apiVersion: example.com/v1
  kind: Library
  metadata: {name: central, namespace: default}
  spec:
    image: "library:1.0"
    replicas: 2
    founder: town
    nodeSelector: {disk: ssd, zone: a}
    rooms: [{name: reading, port: 8080}]
