---
# only a comment
---
---
{apiVersion: x.io/v1, kind: Widget, metadata: {name: b}}
{{- range list "post-install" "test" "unknown" " Pre-Install , test" }}
---
{{- /* no line break */ -}}
apiVersion: v1
kind: Pod
metadata: {name: {{ sha1sum . }}, annotations: {helm.sh/hook: {{ quote . }}}}
{{ end }}
---
   {apiVersion: v1, kind: Namespace, metadata: {name: a}}
--- # comment
apiVersion: x.io/v1
kind: Zebra
metadata: {name: last}
kept: |+
  text

{{ "" }}
