description: "leave the replicas out of the manifest"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}},
          replicas: 2}}]}
- {type: write, manager: autoscaler, verb: merge-patch, target: {apiVersion: apps/v1, kind: Deployment, name: app}, body: {
      spec: {replicas: 5}}, subresource: scale}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}]}
- {type: redeploy}
expect: {apply-unforced: [rejected]}
