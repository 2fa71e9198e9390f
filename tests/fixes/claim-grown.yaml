description: "allowVolumeExpansion: true"
events:
- {type: write, manager: admin, verb: create, target: {apiVersion: storage.k8s.io/v1, kind: StorageClass, name: slow}, body: {
      apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}, provisioner: demo.example/disk}}
- {type: deploy, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce],
          storageClassName: slow, resources: {requests: {storage: 2Gi}}}}]}
- {type: write, manager: admin, verb: merge-patch, target: {apiVersion: v1, kind: PersistentVolumeClaim, name: app}, body: {
      status: {phase: Bound, capacity: {storage: 2Gi}}}, subresource: status}
- {type: deploy, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce],
          storageClassName: slow, resources: {requests: {storage: 3Gi}}}}]}
- {type: write, manager: admin, verb: merge-patch, target: {apiVersion: storage.k8s.io/v1, kind: StorageClass, name: slow},
    body: {allowVolumeExpansion: true}}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
