apiVersion: demo.example.com/v1
kind: Site
metadata:
  name: blog
spec:
  image: blog:1
  replicas: 2
