# The storefront runs on every cluster in Europe.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: europe
  namespace: argocd
spec:
  predicates:
  - requiredClusterSelector:
      claimSelector:
        matchExpressions:
        - key: region.open-cluster-management.io
          operator: In
          values: [eu-west-1, eu-west-2]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: storefront
  namespace: argocd
spec:
  generators:
  - clusterDecisionResource:
      configMapRef: acm-placement
      labelSelector:
        matchLabels:
          cluster.open-cluster-management.io/placement: europe
  template:
    metadata:
      name: storefront-{{name}}
    spec:
      project: default
      source:
        repoURL: https://git.example.test/fleet.git
        targetRevision: main
        path: apps/storefront/overlays/production
      destination:
        server: "{{server}}"
        namespace: storefront
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions:
        - CreateNamespace=true
