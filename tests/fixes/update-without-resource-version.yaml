description: "read the object first, and send its resourceVersion"
events:
- {type: deploy, objects: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app}, spec: {minAvailable: 1}}]}
- {type: switch, strategy: replace}
- {type: redeploy}
expect: {replace-unlocked: [rejected]}
