apiVersion: hive.openshift.io/v1
kind: ClusterImageSet
metadata:
  name: release-4.19
spec:
  releaseImage: registry.example.com/ocp/release:4.19.2-x86_64
