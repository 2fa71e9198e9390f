description: "carry over the live value"
events:
- {type: deploy, objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: app}, spec: {template: {metadata: {labels: {
                app: app}}, spec: {containers: [{name: app, image: 'app:1'}], restartPolicy: Never}}}}]}
- {type: switch, strategy: set-fields}
- {type: redeploy}
expect: {replace: [rejected]}
