# Placeholders. Keep real ones in a SealedSecret or an ExternalSecret, which drover counts as the Secret.
apiVersion: v1
kind: Secret
metadata:
  name: pull-secret
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {}}'
---
apiVersion: v1
kind: Secret
metadata:
  name: bmc-main
stringData: {username: example, password: example}
---
apiVersion: v1
kind: Secret
metadata:
  name: bmc-crane
stringData: {username: example, password: example}
