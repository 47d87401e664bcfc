apiVersion: v1
kind: ConfigMap
metadata: {name: {{ include "name" . }}}
data:
  chart: {{ toJson .Chart | quote }}
  release: {{ print .Release .Template | quote }}
  types: "{{ range . }}{{ typeOf . }} {{ end }}{{ index .Chart.Annotations "absent" | quote | len }}"
  kube: {{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.GitVersion }} {{ .Capabilities.KubeVersion.Minor }}
  kubeAsText: {{ cat .Capabilities.KubeVersion (toJson .Capabilities.KubeVersion) (toYaml .Capabilities.KubeVersion) (toToml .Capabilities.KubeVersion) | quote }}
  top: {{ typeOf . }} {{ .AsMap.Chart.Name }}
  {{- range $i, $pattern := list "files/**/top.txt" "files/**/*.txt" "files/[a-z0-9]*" "files/[s-u]*" "files/[!a-c]*" "files/[_s-u]*" "files/[_t-u-v]*" }}
  glob{{ $i }}: "{{ range $name, $_ := $.Files.Glob $pattern }}{{ $name }} {{ end }}"
  {{- end }}
  apis: {{ join " " .Capabilities.APIVersions }} {{ .Capabilities.APIVersions.Has "x.io/v1/Widget" }}
  helm: {{ semverCompare "~4.2.0" .Capabilities.HelmVersion.Version }}
  files: {{ toJson .Files | quote }}
  lines: {{ list (.Files.Lines "files/top.txt") (.Files.Lines "absent") (.Files.GetBytes "files/deep/b.conf") | print | quote }}
  globs: "{{ range $name, $_ := .Files.Glob "files/*" }}{{ $name }} {{ end }}{{ len (.Files.Glob "**.{txt,conf}") }}"
  {{- (.Files.Glob "files/**").AsConfig | nindent 2 }}
  secrets: {{ (.Files.Glob "files/**").AsSecrets | quote }}
  tpl: {{ tpl .Values.greeting . }} {{ tpl `{{ define "name" }}own{{ end }}{{ include "name" . }}` . }} {{ include "name" . }}
  methods: {{ .Values.AsMap.second }} {{ .Values.PathValue "config.name" }} {{ (.Values.Table "config.table").YAML | len }}
  offline: "{{ lookup "v1" "Secret" "a" "b" }}{{ getHostByName "localhost" }}"
  {{- $_ := set .Values "seen" (print .Values.seen .Template.Name) }}
