apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "drover.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
