resources:
- deployment.yaml
- service.yaml
labels:
- pairs:
    app: storefront
  includeSelectors: true
configMapGenerator:
- name: storefront
  literals:
  - GREETING=Welcome
