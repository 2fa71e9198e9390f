apiVersion: example.com/v1
kind: Site
metadata: {name: shop, namespace: default}
spec: {title: Open}
