# For every team on this cluster.
environment: production
quota:
  cpu: "16"
  memory: 64Gi
