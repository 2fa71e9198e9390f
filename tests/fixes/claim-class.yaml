description: "make another under a new name"
events:
- {type: deploy, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce],
          storageClassName: slow, resources: {requests: {storage: 1Gi}}}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce],
          storageClassName: fast, resources: {requests: {storage: 1Gi}}}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce],
          storageClassName: slow, resources: {requests: {storage: 1Gi}}}}, {apiVersion: v1, kind: PersistentVolumeClaim,
        metadata: {name: app-2}, spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}}]}
- {type: redeploy}
expect: {client-side-apply: [rejected]}
