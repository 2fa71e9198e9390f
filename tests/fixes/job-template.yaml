description: "put the version into the Job's name"
events:
- {type: deploy, objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: app}, spec: {template: {metadata: {labels: {
                app: app}}, spec: {containers: [{name: app, image: 'app:1'}], restartPolicy: Never}}}}]}
- {type: deploy, objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: app}, spec: {template: {metadata: {labels: {
                app: app}}, spec: {containers: [{name: app, image: 'app:2'}], restartPolicy: Never}}}}]}
- {type: undeploy, targets: [{apiVersion: batch/v1, kind: Job, name: app}]}
- {type: deploy, objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: app-2}, spec: {template: {metadata: {labels: {
                app: app}}, spec: {containers: [{name: app, image: 'app:2'}], restartPolicy: Never}}}}]}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
