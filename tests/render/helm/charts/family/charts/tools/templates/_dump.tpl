{{ define "who" }}library{{ end }}
{{ define "dump" -}}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Template.BasePath | replace "/" "." }}}
data:
  root: "{{ .Chart.IsRoot }} {{ .Chart.Name }} {{ toJson .Chart.Annotations }}"
  values: {{ toJson .Values | quote }}
{{- end }}
