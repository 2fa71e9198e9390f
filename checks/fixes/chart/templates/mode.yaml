apiVersion: v1
kind: ConfigMap
metadata: {name: mode}
data: {mode: a}
