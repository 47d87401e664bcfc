apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  template:
    spec:
      containers:
      - name: web
        image: registry.example.test/storefront
        envFrom:
        - configMapRef:
            name: storefront
        ports:
        - name: http
          containerPort: 8080
