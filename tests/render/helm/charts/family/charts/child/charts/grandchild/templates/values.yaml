{{ include "dump" . }}
