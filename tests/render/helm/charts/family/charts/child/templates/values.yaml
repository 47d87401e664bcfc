{{ $_ := set .Values "changed" (include "who" .) }}{{ include "dump" . }}
