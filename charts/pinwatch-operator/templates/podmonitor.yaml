{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "pinwatch.selectedLabels" (dict "root" . "labels" .Values.podMonitor.labels "selector" "podMonitorSelector") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "pinwatch.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
{{- end }}
