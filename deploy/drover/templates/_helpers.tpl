{{/* `drover install` finds an installation's objects by these, and by their names. */}}
{{- define "drover.selector" -}}
app.kubernetes.io/name: drover
drover.io/installation: {{ .Release.Namespace | quote }}
{{- end }}

{{/* The metadata of an object in the hub namespace. */}}
{{- define "drover.metadata" -}}
name: drover
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "drover.selector" . | nindent 2 }}
{{- end }}

{{/* Binds the account to a role. Takes the root context, the name, the namespace or "", and the role's name. */}}
{{- define "drover.binding" -}}
{{- $scope := ternary "Cluster" "" (empty .namespace) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}RoleBinding
metadata:
  {{- include "drover.rbacMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $scope }}Role, name: {{ .role | default .name | quote }}}
subjects:
- {kind: ServiceAccount, name: drover, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}

{{/* Starts a role with its binding, up to the rules. Takes the same. */}}
{{- define "drover.role" -}}
{{ include "drover.binding" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "Cluster" "" (empty .namespace) }}Role
metadata:
  {{- include "drover.rbacMetadata" . | nindent 2 }}
{{- end }}

{{- define "drover.rbacMetadata" -}}
name: {{ .name | quote }}
{{- with .namespace }}
namespace: {{ . | quote }}
{{- end }}
labels:
  {{- include "drover.selector" .root | nindent 2 }}
{{- end }}
