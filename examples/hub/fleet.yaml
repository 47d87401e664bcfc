# Placements in this namespace may choose among the sandbox's clusters.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata:
  name: sandbox
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: sandbox
  namespace: argocd
spec:
  clusterSet: sandbox
