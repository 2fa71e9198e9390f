description: "correct the field's name"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}},
          replica: 2}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}},
          replicas: 2}}]}
- {type: redeploy}
expect: {server-side-apply: [rejected]}
