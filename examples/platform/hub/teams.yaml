# One instance of the module for each file in base/, on each cluster.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: teams
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - matrix:
      generators:
      - clusters:
          selector:
            matchLabels:
              platform: shared
      - git:
          repoURL: https://git.example.test/platform.git
          revision: main
          files:
          - path: base/*.yaml
  template:
    metadata:
      name: "{{ .team }}-{{ .name }}"
    spec:
      project: default
      source:
        repoURL: https://git.example.test/platform.git
        targetRevision: main
        path: modules/team
        helm:
          # Later files win.
          valueFiles:
          - /base/{{ .path.filename }}
          - /clusters/{{ .name }}/cluster.yaml
          - /clusters/{{ .name }}/{{ .path.filename }}
          ignoreMissingValueFiles: true
      destination:
        name: "{{ .name }}"
      syncPolicy:
        syncOptions:
        - Locked=true
