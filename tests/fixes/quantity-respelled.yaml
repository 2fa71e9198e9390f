description: "write the value as it is stored"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1', resources: {
                    limits: {cpu: 1000m}}}]}}}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1', resources: {
                    limits: {cpu: '1'}}}]}}}}]}
- {type: redeploy}
expect: {helm3: [needless-write]}
