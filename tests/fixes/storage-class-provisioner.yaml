description: "delete the object and create it again"
events:
- {type: deploy, objects: [{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}, provisioner: demo.example/disk}]}
- {type: deploy, objects: [{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}, provisioner: demo.example/other}]}
- {type: write, manager: admin, verb: delete, target: {apiVersion: storage.k8s.io/v1, kind: StorageClass, name: slow}}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
