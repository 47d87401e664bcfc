{{ include "dump" . }}
  who: {{ include "who" . }}
  subcharts: "{{ range $name, $top := .Subcharts }}{{ $name }}={{ $top.Values.changed }} {{ end }}"
  dependencies: {{ toJson .Chart.Dependencies | quote }}
