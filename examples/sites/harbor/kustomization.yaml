namespace: harbor
resources:
- namespace.yaml
- secrets.yaml
- site.yaml
configMapGenerator:
- name: extra-manifests
  files:
  - extra-manifest/50-serial-console.yaml
generatorOptions:
  disableNameSuffixHash: true
