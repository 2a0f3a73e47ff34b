{{- $temporal := .Values.temporal }}
{{- if and $temporal.mutualTLSSecret $temporal.apiKeySecret.name }}
{{- fail "set temporal.mutualTLSSecret or temporal.apiKeySecret, not both" }}
{{- end }}
apiVersion: temporal.io/v1alpha1
kind: Connection
metadata:
  name: {{ include "worker.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "worker.labels" (dict "root" . "component" "worker") | nindent 4 }}
  annotations:
    {{- include "worker.protection" . | nindent 4 }}
spec:
  hostPort: {{ required "temporal.address is required: give host:port" $temporal.address | quote }}
  {{- with $temporal.tlsServerName }}
  tls:
    serverName: {{ quote . }}
  {{- end }}
  {{- with $temporal.mutualTLSSecret }}
  mutualTLSSecretRef:
    name: {{ quote . }}
  {{- end }}
  {{- if $temporal.apiKeySecret.name }}
  apiKeySecretRef: {{ toJson $temporal.apiKeySecret }}
  {{- end }}
