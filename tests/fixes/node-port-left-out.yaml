description: "name another port"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80, nodePort: 30080}],
          type: NodePort}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}], type: NodePort}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80, nodePort: 30081}],
          type: NodePort}}]}
- {type: redeploy}
expect: {helm3: [stale-field]}
