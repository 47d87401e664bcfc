resources:
- ../../base
images:
- name: registry.example.test/storefront
  newTag: "1.0"
replicas:
- name: storefront
  count: 3
