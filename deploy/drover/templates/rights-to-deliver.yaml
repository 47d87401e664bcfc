{{- $name := printf "drover-%s:%s" .Release.Namespace .Values.deliverToHub }}
{{- if eq .Values.deliverToHub "everything" }}
{{- include "drover.binding" (dict "root" . "name" $name "role" "cluster-admin") }}
{{- else if eq .Values.deliverToHub "fleet" }}
{{- include "drover.role" (dict "root" . "name" $name) }}
rules:
- apiGroups: [argoproj.io]
  resources: [applications, applicationsets, appprojects]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters, managedclustersets, managedclustersetbindings, placements]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclustersets/bind]
  verbs: [create]
- apiGroups: [apps.open-cluster-management.io]
  resources: [gitopsclusters]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list]
---
{{ include "drover.role" (dict "root" . "name" $name "namespace" "kube-system") }}
rules:
# The inventory.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, create, update]
{{- end }}
