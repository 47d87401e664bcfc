# The release's namespace is the hub namespace. It holds one installation, whatever the release is called.

# Required: no image is published. Build the Dockerfile, push it, and give it here with a tag or a digest.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# What Applications may deliver to the hub's own cluster. Other clusters are reached with their own credentials.
#   nothing     drover has only the rights that it needs itself
#   fleet       Applications, sets, projects, Placements and clusters, as app-of-apps does. The inventory is in
#               kube-system, so drover may then also read and create Secrets there
#   everything  drover is cluster-admin. Sites need this too
deliverToHub: nothing
# Lets drover read all Secrets, among which a GitOpsCluster finds its clusters' tokens.
gitOpsClusters: false
# More rules for its ClusterRole.
extraRules: []

# Runs beside Argo CD, and only reports. It has one replica, as such replicas would not share the work.
readOnly: false
# Leaves Placements to OCM's hub.
ocmPlacement: false
# Patterns of further namespaces whose Applications are served.
applicationNamespaces: []

tls:
  # Turn it off behind a proxy that ends TLS.
  enabled: true
  # A Secret of the type kubernetes.io/tls. Without one, drover takes Argo CD's certificate or generates its own.
  secretName: ""

service:
  type: ClusterIP
  annotations: {}
# "[::]" where Pods have IPv6 addresses.
listenHost: 0.0.0.0

ingress:
  # There is an Ingress if this is set.
  host: ""
  className: ""
  annotations: {}
  tlsSecretName: ""

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 4Gi}
# The source of the volume for fetched repositories and charts, if not a plain emptyDir.
cacheVolume: {}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

serviceAccountAnnotations: {}
podAnnotations: {}
podLabels: {}
# Merged over the defaults, which name no uid: the image's own counts, or the one that OpenShift assigns.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
