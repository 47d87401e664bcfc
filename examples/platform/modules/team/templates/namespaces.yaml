{{- range $namespace := .Values.namespaces }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  labels:
    team: {{ quote $.Values.team }}
    environment: {{ quote $.Values.environment }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: team
  namespace: {{ quote $namespace }}
spec:
  hard:
    requests.cpu: {{ quote $.Values.quota.cpu }}
    requests.memory: {{ quote $.Values.quota.memory }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: team-only
  namespace: {{ quote $namespace }}
spec:
  podSelector: {}
  ingress:
  - from:
    - namespaceSelector:
        matchLabels:
          team: {{ quote $.Values.team }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  # A binding's role cannot change, so another role makes another binding.
  name: team-{{ $.Values.role }}
  namespace: {{ quote $namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $.Values.role }}
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: {{ quote $.Values.team }}
{{- range $.Values.serviceAccounts }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote . }}
  namespace: {{ quote $namespace }}
{{- end }}
{{- end }}
