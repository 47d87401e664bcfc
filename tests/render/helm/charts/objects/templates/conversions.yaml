{{- $_ := set .Values "seen" (print .Values.seen .Template.Name) }}
apiVersion: v1
kind: ConfigMap
metadata: {name: conversions}
data:
  yaml: {{ toYaml .Values | quote }}
  pretty: {{ toYamlPretty .Values | quote }}
  toml: {{ toToml .Values | quote }}
  tomlScalars: {{ list (toToml "a") (toToml (list 1 2)) (toToml (list (dict))) (toToml (dict "a" (list nil))) | toJson | quote }}
  fromToml: {{ toToml .Values | fromToml | print | quote }}
  {{- range $i, $text := list "" "a: 12345678" "- 1" "text" "~" "{\"a\": [yes]}" }}
  from{{ $i }}: {{ list (fromYaml $text) (fromYamlArray $text) | print | quote }}
  {{- end }}
  {{- range $i, $text := list "" "{\"a\": 12345678}" "[1]" "2" }}
  json{{ $i }}: {{ list (fromJson $text) (fromJsonArray $text) | print | quote }}
  {{- end }}
  {{- $nothing := list (fromJson "null") (fromJsonArray "null") (fromYaml "null") }}
  nothing: {{ cat (toJson $nothing) (toYaml $nothing) (toYamlPretty $nothing) $nothing | quote }}
  aliases: {{ fromYaml "a: &a [1]\nb: *a" | toJson | quote }}
  broken: {{ hasKey (fromYaml "a: [") "Error" }}
  bytes: {{ dict "a" "\xff" "b" (.Files.GetBytes "files/top.txt") | toYaml | quote }}
