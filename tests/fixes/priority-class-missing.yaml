description: "create the PriorityClass first"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [{name: app, image: 'app:1'}],
          priorityClassName: high}}]}
- {type: write, manager: admin, verb: create, target: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, name: high},
    body: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
