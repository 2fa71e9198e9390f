description: "send it once with `kubectl replace`"
events:
- {type: write, manager: admin, verb: create, body: {apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [
  {name: http, port: 80}]}}}
- {type: deploy, objects: [{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{name: http, port: 81}]}}]}
- {type: write, manager: admin, verb: update, body: {apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [
  {name: http, port: 81}]}}}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
