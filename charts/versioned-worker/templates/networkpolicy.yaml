{{- $api := .Values.api }}
{{- if and $api.command $api.networkPolicy.enabled }}
{{- $labels := include "worker.labels" (dict "root" . "component" "api") }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "worker.name" . }}-api
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- $labels | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* To Kubernetes a rule with an empty `from` admits everyone, so with no caller there is no rule. */}}
  {{- with $api.networkPolicy.from }}
  ingress:
    - from: {{ toJson . }}
      ports:
        - {port: {{ $api.port }}, protocol: TCP}
  {{- end }}
{{- end }}
