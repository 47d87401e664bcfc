{{- /* What the controller, the API and the Leases need. Delivering to the hub is in rights-to-deliver.yaml. */ -}}
{{- $writes := not .Values.readOnly }}
{{- $own := printf "drover-%s" .Release.Namespace }}
{{- include "drover.role" (dict "root" . "name" "drover" "namespace" .Release.Namespace) }}
rules:
- apiGroups: [argoproj.io]
  resources: [applications, applicationsets, appprojects]
  verbs: [get, list, watch{{ if $writes }}, create, patch, delete{{ end }}]
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get, list, watch{{ if $writes }}, create, update, patch, delete{{ end }}]
- apiGroups: [""]
  resources: [events]
  verbs: [list{{ if $writes }}, create{{ end }}]
{{- if $writes }}
- apiGroups: [argoproj.io]
  resources: [applicationsets/status]
  verbs: [patch]
# OpenShift asks this of whoever makes an object its owner's dependent.
- apiGroups: [argoproj.io]
  resources: [applicationsets/finalizers]
  verbs: [update]
# The console's wizard makes a Placement along with a set.
- apiGroups: [cluster.open-cluster-management.io]
  resources: [placements]
  verbs: [create, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, patch, delete]
# To wait while Argo CD's controllers run here.
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [list]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
{{- end }}
---
{{ include "drover.role" (dict "root" . "name" $own "namespace" "kube-system") }}
rules:
# It is immutable, so this allows one write.
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [drover-random-key]
  verbs: [get{{ if $writes }}, create, patch{{ end }}]
---
{{ include "drover.role" (dict "root" . "name" $own) }}
rules:
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [{{ .Release.Namespace | quote }}, kube-system]
  verbs: [get]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters, managedclustersets, managedclustersetbindings, placements, placementdecisions,
              addonplacementscores, clusterclaims]
  verbs: [get, list, watch]
- apiGroups: [apps.open-cluster-management.io]
  resources: [gitopsclusters]
  verbs: [get, list, watch]
- apiGroups: [siteconfig.open-cluster-management.io]
  resources: [clusterinstances]
  verbs: [get, list, watch]
# For the status of the hub's own ManagedCluster.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
{{- if $writes }}
# It creates those that are missing, and cannot change one.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [create]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters]
  verbs: [patch, delete]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters/status]
  verbs: [patch]
# OCM's hub asks this of whoever changes a cluster's set.
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclustersets/join]
  verbs: [create]
- apiGroups: [apps.open-cluster-management.io]
  resources: [gitopsclusters/status]
  verbs: [patch]
{{- if not .Values.ocmPlacement }}
- apiGroups: [cluster.open-cluster-management.io]
  resources: [placementdecisions]
  verbs: [create, patch, delete]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [placements/status, placementdecisions/status]
  verbs: [patch]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [placements/finalizers]
  verbs: [update]
{{- end }}
{{- end }}
{{- if .Values.applicationNamespaces }}
- apiGroups: [argoproj.io]
  resources: [applications]
  verbs: [get, list, watch{{ if $writes }}, patch, delete{{ end }}]
- apiGroups: [""]
  resources: [events]
  verbs: [list{{ if $writes }}, create{{ end }}]
{{- end }}
{{- if .Values.gitOpsClusters }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
{{- end }}
{{- with .Values.extraRules }}
{{ toYaml . }}
{{- end }}
