apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  ports:
  - port: 80
    targetPort: http
