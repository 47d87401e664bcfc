{{- /* The metrics need no login, so they stay out of what a load balancer would expose. */ -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "drover.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "drover.selector" . | nindent 4 }}
  ports:
  {{- if .Values.tls.enabled }}
  - {name: https, appProtocol: https, port: 443, targetPort: api}
  {{- else }}
  - {name: http, appProtocol: http, port: 80, targetPort: api}
  {{- end }}
