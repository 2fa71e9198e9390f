description: "compare only the fields that you set"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}]}
- {type: switch, strategy: set-fields}
- {type: redeploy}
expect: {create-or-update: [needless-write]}
