description: "spell out a maxUnavailable that goes with this field"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}},
  template: &pod {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}},
  updateStrategy: {rollingUpdate: {maxSurge: 1}}}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}},
  template: *pod, updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}]}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
