# The commands reach each cluster through the kubeconfig context of its name.
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: test
  labels:
    platform: shared
spec:
  hubAcceptsClient: true
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: production
  labels:
    platform: shared
spec:
  hubAcceptsClient: true
