{{- with .Values.ingress }}
{{- if .host -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "drover.metadata" $ | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
  - hosts: [{{ quote .host }}]
    {{- with .tlsSecretName }}
    secretName: {{ quote . }}
    {{- end }}
  rules:
  - host: {{ quote .host }}
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: drover
            port: {name: {{ ternary "https" "http" $.Values.tls.enabled }}}
{{- else if or .className .annotations .tlsSecretName }}
{{- fail "an Ingress needs ingress.host" }}
{{- end }}
{{- end }}
