{{- if .Values.autoscaling.enabled }}
{{- if gt (int .Values.autoscaling.minReplicas) (int .Values.autoscaling.maxReplicas) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" }}
{{- end }}
{{- range $namespace := .Values.temporal.namespaces }}
{{- $name := include "worker.deploymentName" (dict "root" $ "namespace" $namespace) }}
---
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "worker.labels" (dict "root" $ "component" "worker") | nindent 4 }}
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  workerDeploymentRef:
    name: {{ quote $name }}
  template:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      {{- /* The controller makes one autoscaler for each version, and fills this in. */}}
      scaleTargetRef: {}
      minReplicas: {{ $.Values.autoscaling.minReplicas }}
      maxReplicas: {{ $.Values.autoscaling.maxReplicas }}
      metrics: {{ toJson $.Values.autoscaling.metrics }}
{{- end }}
{{- end }}
