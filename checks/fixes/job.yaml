apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}
