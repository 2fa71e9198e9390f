description: "with null for this field"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}},
          strategy: {type: Recreate}}}]}
- {type: write, manager: admin, verb: merge-patch, target: {apiVersion: apps/v1, kind: Deployment, name: app}, body: {spec: {
        strategy: {type: Recreate, rollingUpdate: null}}}}
- {type: redeploy}
expect: {server-side-apply: [rejected]}
