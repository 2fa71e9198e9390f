description: "a claim cannot shrink: keep its size"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce],
          storageClassName: slow, resources: {requests: {storage: 2Gi}}}}]}
- {type: write, manager: admin, verb: merge-patch, target: {apiVersion: v1, kind: PersistentVolumeClaim, name: app}, body: {
      status: {phase: Bound, capacity: {storage: 2Gi}}}, subresource: status}
- {type: deploy, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce],
          storageClassName: slow, resources: {requests: {storage: 1Gi}}}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce],
          storageClassName: slow, resources: {requests: {storage: 2Gi}}}}]}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
