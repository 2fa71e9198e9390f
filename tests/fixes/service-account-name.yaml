description: "set `serviceAccountName: default`"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}], serviceAccountName: app}}}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}], serviceAccountName: default}}}}]}
- {type: redeploy}
expect: {server-side-apply: [stale-field]}
