# values.schema.json describes every value. Only image and temporal.address have no default.
name: ""
image: ""
imagePullSecrets: []
command: []
args: []
replicas: 2

temporal:
  address: ""
  namespaces: [default]
  workerDeploymentNames: {}
  tlsServerName: ""
  mutualTLSSecret: ""
  apiKeySecret: {name: "", key: api-key}

rollout:
  strategy: Progressive
  steps:
    - {rampPercentage: 10, pauseDuration: 5m}
    - {rampPercentage: 50, pauseDuration: 10m}
  gate:
    workflowType: PinwatchGate
activitiesOnly: false
autoHalt: false
argoHealth: false
sunset:
  scaledownDelay: 1h
  deleteDelay: 24h

env: {}
secretEnv: {}
drainSeconds: 60
probes:
  enabled: true
  port: 8080
  livenessPath: /livez
  readinessPath: /readyz
metrics:
  enabled: true
  port: 9090
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}

serviceAccountName: ""
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
nodeSelector: {}
tolerations: []
affinity: {}
volumes: []
volumeMounts: []

autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 5
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}

migration:
  command: []
  deadlineSeconds: 600

api:
  command: []
  replicas: 2
  port: 8000
  readinessPath: ""
  secretEnv: {}
  networkPolicy:
    enabled: false
    from: []

waive: {}
