events:
  - type: write
    manager: backup
    verb: merge-patch
    target: {apiVersion: v1, kind: ConfigMap, name: shop}
    body: {metadata: {annotations: {backup.example.com/schedule: daily}, finalizers: [backup.example.com/last-copy]}}
  - type: deploy
    objects:
      - {apiVersion: example.com/v1, kind: Site, metadata: {name: shop}, spec: {title: Closed}}
