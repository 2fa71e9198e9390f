apiVersion: GROUP.example/v1
kind: Site
metadata: {name: app}
spec: {size: 1}
