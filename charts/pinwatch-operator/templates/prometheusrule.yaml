{{- if .Values.prometheusRule.enabled }}
{{- $rules := .Values.prometheusRule }}
{{- /* The job that the Prometheus Operator gives to this release's PodMonitor. */}}
{{- $job := printf "%s/%s" .Release.Namespace .Release.Name }}
{{- /* Each alert has the label `namespace`, since an AlertmanagerConfig matches only those of its own. */}}
{{- $by := "job, temporal_namespace, deployment, build_id" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "pinwatch.selectedLabels" (dict "root" . "labels" $rules.labels "selector" "ruleSelector") | nindent 4 }}
spec:
  groups:
    - name: pinwatch
      rules:
        - alert: PinwatchOperatorGone
          expr: absent(pinwatch_scans_total{job="{{ $job }}"})
          for: 5m
          labels:
            namespace: {{ $.Release.Namespace | quote }}
            severity: critical
          annotations:
            summary: The pinwatch operator is gone, so nothing would report stranded workflows.
            description: Prometheus has had no metrics from {{ $job }} for 5 minutes.
            runbook_url: {{ printf "%s#pinwatchoperatorgone" $rules.runbookUrl | quote }}
        - alert: PinwatchNoCompleteScan
          expr: time() - max by (job) (max_over_time(pinwatch_last_complete_scan_timestamp_seconds{job="{{ $job }}"}[1h])) > 60
          for: 10m
          labels:
            namespace: {{ $.Release.Namespace | quote }}
            severity: critical
          annotations:
            summary: The pinwatch operator cannot see everything, so stranded workflows may go unreported.
            description: No scan by {{ $job }} has been complete for 10 minutes. Its status page and its log say what is unknown.
            runbook_url: {{ printf "%s#pinwatchnocompletescan" $rules.runbookUrl | quote }}
        {{- range .Files.Get "files/checks.yaml" | fromYamlArray }}
        - alert: {{ .id }}
          # An operator that is gone, or has restarted and not yet seen everything, resolves nothing.
          expr: |
            max by ({{ $by }}) (pinwatch_findings{job="{{ $job }}", check="{{ .id }}"})
            or (
              max by ({{ $by }}) (ALERTS{job="{{ $job }}", alertname="{{ .id }}", alertstate="firing"})
              unless on (job) pinwatch_last_complete_scan_timestamp_seconds{job="{{ $job }}"} > 0
            )
          for: {{ eq .severity "critical" | ternary $rules.criticalFor $rules.warningFor }}
          keep_firing_for: {{ $rules.keepFiringFor }}
          labels:
            namespace: {{ $.Release.Namespace | quote }}
            severity: {{ .severity }}
          annotations:
            summary: {{ .summary | quote }}
            description: {{ $.Files.Get "files/description.tmpl" | trim | replace "CHECK" .id | replace "REMEDY" .remedy | quote }}
            runbook_url: {{ printf "%s#%s" $rules.runbookUrl (lower .id) | quote }}
        {{- end }}
{{- end }}
