replicaCount: 2
image: {repository: registry.example.test/till, tag: ""}
podLabels: {}
port: 8080
resources:
  requests: {cpu: 250m, memory: 64Mi}
settings: {mode: fast, currency: EUR}
