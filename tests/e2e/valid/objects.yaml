apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
  labels:
    app: till
  annotations:
    example.test/owner: payments
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      app: till
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app: till
        tier: front
    spec:
      serviceAccountName: till
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        fsGroup: 2000
      tolerations:
      - key: dedicated
        operator: Equal
        value: shop
        effect: NoSchedule
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 50
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchExpressions:
                - key: app
                  operator: In
                  values:
                  - till
      containers:
      - name: web
        image: registry.example.test/till:1.4
        imagePullPolicy: IfNotPresent
        args:
        - --listen=:8080
        env:
        - name: MODE
          value: fast
        - name: LOGIN
          valueFrom:
            secretKeyRef:
              name: login
              key: user
        ports:
        - name: http
          containerPort: 8080
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /ready
            port: http
          periodSeconds: 5
        resources:
          requests:
            cpu: 250m
            memory: 64Mi
          limits:
            memory: 128Mi
        securityContext:
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: settings
          mountPath: /etc/till
          readOnly: true
      volumes:
      - name: settings
        configMap:
          name: settings
          items:
          - key: mode
            path: mode.txt
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger
spec:
  serviceName: ledger
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: ledger
  template:
    metadata:
      labels:
        app: ledger
    spec:
      terminationGracePeriodSeconds: 60
      containers:
      - name: db
        image: registry.example.test/ledger:9
        livenessProbe:
          exec:
            command:
            - ping
          failureThreshold: 6
        volumeMounts:
        - name: data
          mountPath: /data
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: close-of-day
spec:
  schedule: 0 22 * * *
  concurrencyPolicy: Forbid
  suspend: false
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
          - name: close
            image: registry.example.test/close:2
            envFrom:
            - configMapRef:
                name: settings
---
apiVersion: v1
kind: Service
metadata:
  name: till
spec:
  type: ClusterIP
  selector:
    app: till
  ports:
  - name: http
    port: 80
    targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: till
spec:
  ingressClassName: public
  tls:
  - secretName: till-tls
    hosts:
    - till.example.test
  rules:
  - host: till.example.test
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: till
            port:
              number: 80
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: till
spec:
  podSelector:
    matchLabels:
      app: till
  policyTypes:
  - Ingress
  ingress:
  - from:
    - ipBlock:
        cidr: 192.0.2.0/24
    ports:
    - port: 8080
      protocol: TCP
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: till
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: till
  minReplicas: 2
  maxReplicas: 9
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 70
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: till
spec:
  minAvailable: 1
  selector:
    matchLabels:
      app: till
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: till
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: till
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: till
subjects:
- kind: ServiceAccount
  name: till
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
immutable: false
data:
  mode: fast
---
apiVersion: v1
kind: Secret
metadata:
  name: login
type: Opaque
data:
  user: dGlsbA==
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: receipts
spec:
  storageClassName: standard
  accessModes:
  - ReadWriteMany
  resources:
    requests:
      storage: 1Gi
