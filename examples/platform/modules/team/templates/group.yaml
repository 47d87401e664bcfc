apiVersion: user.openshift.io/v1
kind: Group
metadata:
  name: {{ .Values.team | quote }}
users: {{ toJson .Values.members }}
