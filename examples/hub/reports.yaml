# The reports run on the one cluster with the most CPU. A negative weight picks the smallest.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: largest
  namespace: argocd
spec:
  numberOfClusters: 1
  prioritizerPolicy:
    configurations:
    - scoreCoordinate:
        builtIn: ResourceAllocatableCPU
      weight: 10
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: reports
  namespace: argocd
spec:
  generators:
  - clusterDecisionResource:
      configMapRef: acm-placement
      labelSelector:
        matchLabels:
          cluster.open-cluster-management.io/placement: largest
  template:
    metadata:
      name: reports-{{name}}
    spec:
      project: default
      source:
        repoURL: https://git.example.test/fleet.git
        targetRevision: main
        path: apps/reports
      destination:
        server: "{{server}}"
        namespace: reports
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions:
        - CreateNamespace=true
