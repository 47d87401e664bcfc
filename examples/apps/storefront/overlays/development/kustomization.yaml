resources:
- ../../base
images:
- name: registry.example.test/storefront
  newTag: nightly
configMapGenerator:
- name: storefront
  behavior: merge
  literals:
  - GREETING=This is a preview
