{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "pinwatch.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  pinwatch.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
