description: "--cascade=orphan"
events:
- {type: deploy, objects: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}},
          volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: slow, resources: {
                  requests: {storage: 1Gi}}}}]}}]}
- {type: deploy, objects: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: app}, spec: {selector: {matchLabels: {
              app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: 'app:1'}]}},
          volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: slow, resources: {
                  requests: {storage: 2Gi}}}}]}}]}
- {type: write, manager: admin, verb: delete, target: {apiVersion: apps/v1, kind: StatefulSet, name: app}}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
