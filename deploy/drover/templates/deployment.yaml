{{- if and .Values.tls.secretName (not .Values.tls.enabled) }}
{{- fail "tls.secretName needs tls.enabled" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "drover.metadata" . | nindent 2 }}
spec:
  replicas: {{ ternary (min 1 .Values.replicas) .Values.replicas .Values.readOnly }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  progressDeadlineSeconds: 1800
  selector:
    matchLabels:
      {{- include "drover.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "drover.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: drover
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- include "drover.selector" $ | nindent 12 }}
      {{- end }}
      containers:
      - name: drover
        image: {{ required "give --image, or the value image: none is published, so build the Dockerfile and push it" .Values.image | quote }}
        imagePullPolicy: {{ .Values.imagePullPolicy }}
        args:
        - serve
        - --hub-namespace={{ .Release.Namespace }}
        - {{ printf "--listen=%s:8080" .Values.listenHost | quote }}
        - {{ printf "--metrics-listen=%s:8082" .Values.listenHost | quote }}
        {{- if .Values.readOnly }}
        - --read-only
        {{- end }}
        {{- if .Values.ocmPlacement }}
        - --ocm-placement
        {{- end }}
        {{- range .Values.applicationNamespaces }}
        - {{ printf "--application-namespaces=%s" . | quote }}
        {{- end }}
        {{- if not .Values.tls.enabled }}
        - --plaintext
        {{- else if .Values.tls.secretName }}
        - --tls-cert=/etc/drover/tls/tls.crt
        - --tls-key=/etc/drover/tls/tls.key
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - {name: XDG_CACHE_HOME, value: /var/cache}
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: api, containerPort: 8080}
        - {name: metrics, containerPort: 8082}
        # A large hub has half an hour to load.
        startupProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 900
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 10
          timeoutSeconds: 10
          failureThreshold: 6
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: cache, mountPath: /var/cache/drover}
        - {name: tmp, mountPath: /tmp}
        {{- if .Values.tls.secretName }}
        - {name: tls, mountPath: /etc/drover/tls, readOnly: true}
        {{- end }}
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
      - name: cache
        {{- .Values.cacheVolume | default (dict "emptyDir" dict) | toYaml | nindent 8 }}
      - {name: tmp, emptyDir: {}}
      {{- with .Values.tls.secretName }}
      - {name: tls, secret: {secretName: {{ quote . }}}}
      {{- end }}
      {{- with .Values.extraVolumes }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
