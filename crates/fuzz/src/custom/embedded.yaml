# An object is of a type if it has every property in `has` and, where `only` is given, no others but those.
# A type with no `values` is left as the sample has it. With `independentKeys`, any one key can be removed.
- type: Container
  has: [name, image, command, volumeMounts, terminationMessagePath]
  values:
    - {name: proxy, image: "registry.example/proxy:1.0"}
    - {name: logger, image: "registry.example/logger:1.0", args: [--verbose]}
    - {name: exporter, image: "registry.example/exporter:1.0", env: [{name: STAGE, value: test}]}
- type: ResourceRequirements
  has: [requests]
  only: [limits, claims]
  independentKeys: true
  values:
    - {requests: {cpu: 500m, memory: 256Mi}, limits: {cpu: "1", memory: 1Gi}}
    - {requests: {cpu: 250m, memory: 128Mi}, limits: {cpu: "2", memory: 2Gi}}
    - {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 1Gi}}
  forVolumes:
    - {requests: {storage: 20Gi}}
    - {requests: {storage: 30Gi}}
- type: EnvVar
  has: [name, value, valueFrom]
  values:
    - {name: REGION, value: north}
    - {name: STAGE, value: test}
    - {name: OWN_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
    - {name: TEAM, value: blue}
- type: EnvFromSource
  has: [configMapRef, secretRef]
  only: [prefix]
  values:
    - {configMapRef: {name: extra-settings, optional: true}}
    - {secretRef: {name: extra-settings, optional: true}}
- type: Toleration
  has: [key, operator, effect]
  values:
    - {key: example.com/dedicated, operator: Equal, value: apps, effect: NoSchedule}
    - {key: example.com/spot, operator: Exists, effect: NoSchedule}
    - {key: example.com/draining, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
- type: Affinity
  has: []
  only: [nodeAffinity, podAffinity, podAntiAffinity]
  independentKeys: true
  values:
    - nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: In, values: [linux]}]}]
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 50, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {team: blue}}}}
    - nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 10, preference: {matchExpressions: [{key: example.com/fast, operator: Exists}]}}
- type: NodeAffinity, PodAffinity or PodAntiAffinity on its own
  has: [preferredDuringSchedulingIgnoredDuringExecution]
  values:
    - preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 10
          preference: {matchExpressions: [{key: example.com/fast, operator: Exists}]}
          podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {team: blue}}}
    - preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 20
          preference: {matchExpressions: [{key: example.com/large, operator: Exists}]}
          podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {team: green}}}
- type: NodeSelectorTerm
  has: [matchExpressions, matchFields]
  values:
    - {matchExpressions: [{key: kubernetes.io/os, operator: In, values: [linux]}]}
    - {matchExpressions: [{key: example.com/spot, operator: DoesNotExist}]}
- type: LabelSelector
  has: [matchExpressions, matchLabels]
  values:
    - {matchLabels: {team: blue, stage: test}}
    - {matchLabels: {team: green}}
    - {matchExpressions: [{key: team, operator: In, values: [blue, green]}]}
- type: LabelSelectorRequirement
  has: [key, operator, values]
  only: []
  values:
    - {key: team, operator: In, values: [blue, green]}
    - {key: stage, operator: Exists}
- type: Probe
  has: [httpGet, periodSeconds]
  values:
    - {httpGet: {path: /healthz, port: 8080}, initialDelaySeconds: 5, periodSeconds: 20}
    - {tcpSocket: {port: 8080}, failureThreshold: 5}
    - {exec: {command: [/bin/check]}, timeoutSeconds: 3}
- type: Probe with no handler
  has: [periodSeconds, successThreshold]
  values:
    - {initialDelaySeconds: 5, periodSeconds: 20}
    - {failureThreshold: 5, timeoutSeconds: 3}
- type: Lifecycle
  has: [postStart, preStop]
  values:
    - {preStop: {exec: {command: [/bin/drain]}}}
    - {postStart: {exec: {command: [/bin/warm]}}}
- type: SecurityContext
  has: [allowPrivilegeEscalation, capabilities]
  independentKeys: true
  values:
    - {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsUser: 1000}
    - {readOnlyRootFilesystem: true, runAsNonRoot: true, runAsUser: 2000}
- type: PodSecurityContext
  has: [fsGroup, runAsUser, supplementalGroups]
  independentKeys: true
  values:
    - {fsGroup: 1000, runAsNonRoot: true, runAsUser: 1000}
    - {fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
- type: Volume or VolumeSource
  has: [emptyDir, configMap, secret]
  values:
    - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
    - {name: in-memory, emptyDir: {medium: Memory}}
    - {name: extra-settings, configMap: {name: extra-settings, optional: true}}
- type: EmptyDirVolumeSource
  has: [medium, sizeLimit]
  values: [{sizeLimit: 1Gi}, {medium: Memory}]
- type: VolumeMount
  has: [name, mountPath, subPath]
- type: VolumeDevice
  has: [name, devicePath]
- type: PodResourceClaim
  has: [name, resourceClaimTemplateName]
- type: PersistentVolumeClaimSpec
  has: [accessModes, resources, volumeMode]
  values:
    - {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
    - {accessModes: [ReadWriteOnce], resources: {requests: {storage: 30Gi}}}
- type: TopologySpreadConstraint
  has: [maxSkew, topologyKey, whenUnsatisfiable]
  values:
    - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {team: blue}}}
    - {maxSkew: 2, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {team: blue}}}
    - {maxSkew: 3, topologyKey: example.com/rack, whenUnsatisfiable: ScheduleAnyway}
- type: ContainerPort
  has: [containerPort, hostPort]
  values: [{name: admin, containerPort: 9101}, {name: debug, containerPort: 9102}, {name: gossip, containerPort: 9103, protocol: UDP}]
- type: ServicePort
  has: [port, targetPort, nodePort]
  values: [{name: admin, port: 9101}, {name: debug, port: 9102, targetPort: 9202}, {name: gossip, port: 9103}]
- type: DeploymentStrategy, or the update strategy of a DaemonSet or a StatefulSet
  has: [rollingUpdate, type]
  only: []
  values:
    - {type: RollingUpdate, rollingUpdate: {maxUnavailable: 2}}
    - {type: RollingUpdate, rollingUpdate: {maxUnavailable: 50%}}
- type: PodDisruptionBudgetSpec
  has: [minAvailable, maxUnavailable]
  values: [{enabled: true, minAvailable: 1}, {enabled: true, maxUnavailable: 1}, {enabled: true, minAvailable: 50%}]
- type: PodDNSConfig
  has: [nameservers, searches, options]
  values: [{searches: [app.example]}, {options: [{name: ndots, value: "2"}]}]
- type: HostAlias
  has: [ip, hostnames]
  values: [{ip: 192.0.2.1, hostnames: [one.example]}, {ip: 192.0.2.2, hostnames: [two.example]}]
- type: PodReadinessGate
  has: [conditionType]
  values: [{conditionType: example.com/warm}, {conditionType: example.com/joined}]
