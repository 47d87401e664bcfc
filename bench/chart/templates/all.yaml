apiVersion: v1
kind: ConfigMap
metadata: {{- include "till.metadata" . | nindent 2 }}
data: {{- toYaml .Values.settings | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "till.metadata" . | nindent 2 }}
spec:
  selector: {{- include "till.selector" . | nindent 4 }}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "till.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {{- include "till.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "till.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/settings: {{ toJson .Values.settings | sha256sum | quote }}
    spec:
      containers:
      - name: web
        image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
        envFrom:
        - configMapRef: {name: {{ include "till.name" . }}}
        ports:
        - {name: http, containerPort: {{ .Values.port }}}
        readinessProbe:
          httpGet: {path: /ready, port: http}
        resources: {{- toYaml .Values.resources | nindent 10 }}
