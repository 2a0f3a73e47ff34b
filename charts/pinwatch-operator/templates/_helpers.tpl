{{- define "pinwatch.labels" -}}
app.kubernetes.io/name: pinwatch-operator
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/*
Labels for an object that Prometheus must select, or it is never loaded. Those in the values win. Then come
those that the cluster's Prometheus selects by, which Helm can look up and Argo CD cannot, and last the one
that kube-prometheus-stack wants under its usual release name.
*/}}
{{- define "pinwatch.selectedLabels" -}}
{{- $wanted := dict }}
{{- if .root.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Prometheus" }}
{{- range (lookup "monitoring.coreos.com/v1" "Prometheus" "" "").items }}
{{- $wanted = merge $wanted (dig "spec" $.selector "matchLabels" dict .) }}
{{- end }}
{{- end }}
{{- merge (include "pinwatch.labels" .root | fromYaml) .labels $wanted (dict "release" "kube-prometheus-stack") | toYaml }}
{{- end }}

{{/* For objects outside the release's namespace, where two releases could share a name. */}}
{{- define "pinwatch.wideName" -}}
{{ .Release.Name }}-{{ .Release.Namespace }}
{{- end }}

{{/* A Role, or with no namespace a ClusterRole, bound to the operator. */}}
{{- define "pinwatch.grant" -}}
{{- $kind := ternary "Role" "ClusterRole" (not (empty .namespace)) }}
{{- $name := printf "%s%s" (include "pinwatch.wideName" .root) .suffix }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "pinwatch.labels" .root | nindent 4 }}
rules: {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "pinwatch.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ .root.Release.Name }}
    namespace: {{ .root.Release.Namespace }}
{{- end }}
