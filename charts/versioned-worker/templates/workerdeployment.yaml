{{- $rollout := .Values.rollout }}
{{- $share := 0 }}
{{- range $rollout.steps }}
{{- if le (int .rampPercentage) $share }}{{ fail "rollout.steps: each rampPercentage must be above the last" }}{{ end }}
{{- $share = int .rampPercentage }}
{{- end }}
{{- $labels := include "worker.labels" (dict "root" . "component" "worker") }}
{{- $taken := dict }}
{{- range $namespace := .Values.temporal.namespaces }}
{{- with $ }}
{{- $name := include "worker.deploymentName" (dict "root" . "namespace" $namespace) }}
{{- if hasKey $taken $name }}
{{- fail (printf "two Temporal namespaces would share %s: set temporal.workerDeploymentNames" $name) }}
{{- end }}
{{- $_ := set $taken $name true }}
---
apiVersion: temporal.io/v1alpha1
kind: WorkerDeployment
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
  annotations:
    {{- /* Argo CD does not wait for the last wave, so a stuck rollout never blocks the sync that fixes it. */}}
    argocd.argoproj.io/sync-wave: "1"
    {{- include "worker.protection" . | nindent 4 }}
    {{- if .Values.activitiesOnly }}
    pinwatch.io/activities-only: "true"
    {{- end }}
    {{- if .Values.autoHalt }}
    pinwatch.io/auto-halt: "true"
    {{- end }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  {{- /* The CRD's defaults are written out, or Argo CD would see a difference for ever. */}}
  minReadySeconds: 0
  progressDeadlineSeconds: 600
  workerOptions:
    connectionRef:
      name: {{ include "worker.name" . | quote }}
    temporalNamespace: {{ quote $namespace }}
  rollout:
    strategy: {{ $rollout.strategy }}
    {{- if eq $rollout.strategy "Progressive" }}
    steps:
      {{- toYaml $rollout.steps | nindent 6 }}
    {{- end }}
    {{- if and $rollout.gate.workflowType (not .Values.activitiesOnly) }}
    gate:
      {{- toYaml $rollout.gate | nindent 6 }}
    {{- end }}
  sunset:
    {{- toYaml .Values.sunset | nindent 4 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $labels) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- /* After the drain, the worker cancels what still runs and reports it; that takes time too. */}}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 30 }}
      {{- include "worker.pod" . | nindent 6 }}
      containers:
        - name: worker
          {{- include "worker.container" . | nindent 10 }}
          {{- with .Values.command }}
          command: {{ toJson . }}
          {{- end }}
          {{- with .Values.args }}
          args: {{ toJson . }}
          {{- end }}
          volumeMounts:
            {{- include "worker.volumeMounts" . | nindent 12 }}
          env:
            - {name: PINWATCH_DRAIN_SECONDS, value: {{ int .Values.drainSeconds | quote }}}
            - {name: PINWATCH_HEALTH_PORT, value: {{ ternary .Values.probes.port 0 .Values.probes.enabled | quote }}}
            - {name: PINWATCH_METRICS_PORT, value: {{ ternary .Values.metrics.port 0 .Values.metrics.enabled | quote }}}
            {{- if and .Values.temporal.tlsServerName (not .Values.temporal.mutualTLSSecret) }}
            {{- /* The controller turns TLS on for itself in this case, but does not tell the pods. */}}
            - {name: TEMPORAL_TLS, value: "true"}
            {{- end }}
            {{- include "worker.env" . | indent 12 }}
          {{- if or .Values.probes.enabled .Values.metrics.enabled }}
          ports:
            {{- if .Values.probes.enabled }}
            - {name: health, containerPort: {{ .Values.probes.port }}, protocol: TCP}
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: {{ .Values.metrics.port }}, protocol: TCP}
            {{- end }}
          {{- end }}
          {{- if .Values.probes.enabled }}
          startupProbe:
            httpGet: {path: {{ quote .Values.probes.livenessPath }}, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: {{ quote .Values.probes.livenessPath }}, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: {{ quote .Values.probes.readinessPath }}, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
{{- if .Values.argoHealth }}
---
apiVersion: pinwatch.io/v1alpha1
kind: WorkerHealth
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
  annotations:
    {{- /* In the last wave too, so that a finding never holds back the sync of its fix. */}}
    argocd.argoproj.io/sync-wave: "1"
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
{{- end }}
{{- end }}
{{- end }}
