{{- define "pinwatch.rules" -}}
- apiGroups: [temporal.io]
  resources: [workerdeployments]
  verbs: [list, watch]
- apiGroups: [temporal.io]
  resources: [connections, temporalworkerdeployments, temporalconnections]
  verbs: [list]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list]
- apiGroups: [keda.sh]
  resources: [scaledobjects]
  verbs: [list]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get]
# All that it writes: its word on each worker, Events, and its records of each version's Deployment.
- apiGroups: [pinwatch.io]
  resources: [workerhealths]
  verbs: [list, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [list, create, delete]
{{- if not .Values.watchNamespaces }}
- apiGroups: [temporal.io]
  resources: [clusterconnections]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- end }}
{{- end }}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "pinwatch.labels" . | nindent 4 }}

{{- range .Values.watchNamespaces | default (list "") }}
{{ include "pinwatch.grant" (dict "root" $ "namespace" . "suffix" "" "rules" (include "pinwatch.rules" $)) }}
{{- end }}

{{- if .Values.watchNamespaces }}
{{- /* Not a Role in that namespace, which would vanish with it just when its UID matters. */}}
{{- $rule := dict "apiGroups" (list "") "resources" (list "namespaces") "resourceNames" (list .Values.controller.namespace) "verbs" (list "get") }}
{{ include "pinwatch.grant" (dict "root" $ "namespace" "" "suffix" "-controller" "rules" (toYaml (list $rule))) }}
{{- end }}

{{- $granted := dict }}
{{- range .Values.secrets }}
{{- $_ := set $granted .namespace (append (get $granted .namespace | default list) .name) }}
{{- end }}
{{- range $namespace, $names := $granted }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" $names "verbs" (list "get") }}
{{ include "pinwatch.grant" (dict "root" $ "namespace" $namespace "suffix" "-secrets" "rules" (toYaml (list $rule))) }}
{{- end }}
