apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  currency: EUR
  legacy-checkout: "on"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: registry.example/shop:1.0
          resources:
            limits:
              cpu: 500m
