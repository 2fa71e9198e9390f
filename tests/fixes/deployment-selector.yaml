description: "delete the object and deploy again"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: v2}}, template: {metadata: {labels: {app: v2}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}]}
- {type: write, manager: admin, verb: delete, target: {apiVersion: apps/v1, kind: Deployment, name: app}}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
