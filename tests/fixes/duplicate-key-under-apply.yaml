description: "take out one of the two items"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1', env: [
                    {name: A, value: '1'}, {name: A, value: '1'}]}]}}}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1', env: [
                    {name: A, value: '1'}]}]}}}}]}
- {type: redeploy}
expect: {server-side-apply: [rejected]}
