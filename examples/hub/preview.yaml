# A preview runs on clusters labelled environment=development. At first there are none.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: development
  namespace: argocd
spec:
  predicates:
  - requiredClusterSelector:
      labelSelector:
        matchLabels:
          environment: development
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: preview
  namespace: argocd
spec:
  generators:
  - clusterDecisionResource:
      configMapRef: acm-placement
      labelSelector:
        matchLabels:
          cluster.open-cluster-management.io/placement: development
  template:
    metadata:
      name: preview-{{name}}
    spec:
      project: default
      source:
        repoURL: https://git.example.test/fleet.git
        targetRevision: main
        path: apps/storefront/overlays/development
      destination:
        server: "{{server}}"
        namespace: preview
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions:
        - CreateNamespace=true
