description: "ask for another"
events:
- {type: write, manager: admin, verb: create, target: {apiVersion: v1, kind: Service, name: other}, body: {apiVersion: v1,
      kind: Service, metadata: {name: other}, spec: {ports: [{port: 80, nodePort: 30080}], type: NodePort}}}
- {type: deploy, objects: [{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80, nodePort: 30080}],
          type: NodePort}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80, nodePort: 30081}],
          type: NodePort}}]}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
