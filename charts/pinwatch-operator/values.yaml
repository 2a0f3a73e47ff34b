# values.schema.json describes each value.
image:
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

watchNamespaces: []
secrets: []
controller:
  namespace: temporal-worker-controller
  release: ""
thresholds: {}
logFormat: json
temporalUiUrl: ""

ports:
  metrics: 9090
  health: 8080
  status: 8081
hostNetwork: false
env: []
resources:
  requests:
    cpu: 50m
    memory: 160Mi
  limits:
    memory: 512Mi
nodeSelector: {}
tolerations: []
priorityClassName: ""

podMonitor:
  enabled: true
  interval: 15s
  labels: {}
prometheusRule:
  enabled: true
  labels: {}
  runbookUrl: RUNBOOK.md
  criticalFor: 0s
  warningFor: 10m
  keepFiringFor: 2m
dashboard:
  enabled: true
  labels:
    grafana_dashboard: "1"
