parts:
  - &name {name: x}
  - &pod {containers: [{name: a, image: "app:1"}]}
  - &template {metadata: {labels: {app: x}}, spec: *pod}
  - &workload {selector: {matchLabels: {app: x}}, template: *template}
  - &job {template: {spec: {restartPolicy: Never, <<: *pod}}}
  - &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]
  - &binding {roleRef: {kind: ClusterRole, name: a}, subjects: [{kind: User, name: a}]}
  - &match [{apiGroups: [absent.example], apiVersions: [v1], operations: [CREATE], resources: [things]}]
  - &hooks
    - name: a.hooks.example
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {service: {namespace: default, name: absent}}
      rules: *match
  - &autoscaler {maxReplicas: 30, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
  - &devices {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}

definition:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.demo.example}
  spec:
    group: demo.example
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
          scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties:
                  replicas: {type: integer, default: 1, minimum: 0}
                  mode: {type: string, enum: [a, b, c]}
                  note: {type: string, nullable: true, maxLength: 8}
                  ratio: {type: number}
                  paused: {type: boolean}
                  args: {type: array, items: {type: string}}
                  zones: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                  settings: {type: object, additionalProperties: {type: string}}
                  selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                  extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  limits:
                    type: object
                    properties: {low: {type: integer, default: 1}, high: {type: integer, default: 30}}
                    x-kubernetes-validations: [{rule: self.low <= self.high}]
                  routes:
                    type: array
                    items: {type: object, properties: {to: {type: string}, weight: {type: integer, default: 1}}}
                  listeners:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      required: [name]
                      properties: {name: {type: string}, port: {type: integer}, tls: {type: boolean, default: false}}
              status:
                type: object
                properties: {replicas: {type: integer}, phase: {type: string}}

objects:
  - {apiVersion: demo.example/v1, kind: Widget, metadata: *name, spec: {listeners: [{name: a}]}}

  - {apiVersion: v1, kind: ConfigMap, metadata: *name, data: {a: b}}
  - {apiVersion: v1, kind: Endpoints, metadata: *name, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: a, port: 80}]}]}
  - {apiVersion: v1, kind: Event, metadata: *name, involvedObject: {kind: Pod, name: a, namespace: default}}
  - {apiVersion: v1, kind: LimitRange, metadata: *name, spec: {limits: [{type: Container, max: {cpu: "2"}}]}}
  - {apiVersion: v1, kind: Namespace, metadata: *name}
  - {apiVersion: v1, kind: Node, metadata: *name, spec: {}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: *name
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: a.example, volumeHandle: a}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: *name
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - {apiVersion: v1, kind: Pod, metadata: *name, spec: *pod}
  - {apiVersion: v1, kind: PodTemplate, metadata: *name, template: *template}
  - {apiVersion: v1, kind: ReplicationController, metadata: *name, spec: {template: *template}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: *name, spec: {hard: {cpu: "2"}}}
  - {apiVersion: v1, kind: Secret, metadata: *name, data: {a: YQ==}}
  - {apiVersion: v1, kind: Service, metadata: *name, spec: {selector: {app: x}, ports: [{name: a, port: 80}]}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: *name}

  - {apiVersion: apps/v1, kind: ControllerRevision, metadata: *name, revision: 1, data: {a: 1}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: *name, spec: *workload}
  - {apiVersion: apps/v1, kind: Deployment, metadata: *name, spec: *workload}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: *name, spec: *workload}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: *name, spec: *workload}
  - {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: *name, spec: *autoscaler}
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: *name, spec: *autoscaler}
  - {apiVersion: batch/v1, kind: CronJob, metadata: *name, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
  - {apiVersion: batch/v1, kind: Job, metadata: *name, spec: *job}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: *name, spec: {selector: {matchLabels: {app: x}}}}

  - {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: *name, webhooks: *hooks}
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: *name, webhooks: *hooks}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: *name
    spec: {matchConstraints: {resourceRules: *match}, validations: [{expression: "true"}]}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: *name
    spec: {policyName: absent, validationActions: [Audit]}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingAdmissionPolicy
    metadata: *name
    spec:
      matchConstraints: {resourceRules: *match}
      reinvocationPolicy: Never
      mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'test', path: '/a', value: 1}]"}}]
  - {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: *name, spec: {policyName: absent}}
  - {apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, metadata: *name, spec: {taint: {key: a, effect: NoSchedule}}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.demo.example}
    spec:
      group: demo.example
      scope: Namespaced
      names: {kind: Gadget, plural: gadgets}
      versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}}
  - apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    metadata: *name
    spec:
      signerName: example.com/a
      usages: [client auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBRTU3eDFhV3VRWjgvTTU3U3RpdQo2T3NSTitBeWloUjFySEJYanlrblNKbDFvQUF3QlFZREsyVndBMEVBOUEzdm1SbW5SMUhpNjlRN1QyOWpVNVRqCnhwc0VmRWJIdUpKd2NCQmxKREJ3ZldQcSswWVExU3lBNmdBQjJkeXhiR3BXQUN2bG8xN3VxWEJ4b2JQdkN3PT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
  - {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: *name, spec: {}}
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: *name, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}
  - apiVersion: events.k8s.io/v1
    kind: Event
    metadata: *name
    eventTime: "2024-03-01T10:00:00.000000Z"
    regarding: {kind: Pod, name: a, namespace: default}
    type: Normal
    action: a
    reason: Because
    reportingController: example.com/a
    reportingInstance: a
  - {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: *name, spec: {priorityLevelConfiguration: {name: a}}}
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    metadata: *name
    spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: *name
    spec: {rules: [{http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
  - {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: *name, spec: {controller: example.com/a}}
  - {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 192.0.2.9}, spec: {parentRef: {resource: things, name: a}}}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: *name, spec: {podSelector: {}}}
  - {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: *name, spec: {cidrs: ["fd00:1::/112"]}}
  - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: *name, handler: a}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: *name, rules: *rules}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: *name, <<: *binding}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: *name, rules: *rules}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: *name, <<: *binding}
  - {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: *name, spec: {}}
  - {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: *name, spec: *devices}
  - {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: *name, spec: {spec: *devices}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: *name
    spec: {driver: a.example, nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 1}, devices: [{name: a}]}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: *name, value: 10}
  - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: *name, spec: {}}
  - {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: *name, spec: {drivers: [{name: a.example, nodeID: a}]}}
  - {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: *name, storageClassName: a}
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: *name, provisioner: example.com/a}
  - {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: *name, spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}
  - {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: *name, driverName: a.example, parameters: {a: b}}
