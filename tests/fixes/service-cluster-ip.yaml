description: "delete the Service and create it again"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}]}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}], clusterIP: None}}]}
- {type: write, manager: admin, verb: delete, target: {apiVersion: v1, kind: Service, name: app}}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
