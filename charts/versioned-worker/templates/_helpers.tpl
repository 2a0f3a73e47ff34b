{{- define "worker.name" -}}
{{- .Values.name | default .Release.Name -}}
{{- end }}

{{/* Depends on one Temporal namespace alone, so that the rest of the fleet can change around it. */}}
{{- define "worker.deploymentName" -}}
{{- $suffix := regexReplaceAll "[^a-z0-9]+" (lower .namespace) "-" | trimAll "-" -}}
{{- $usual := printf "%s-%s" (include "worker.name" .root) $suffix -}}
{{- $name := get .root.Values.temporal.workerDeploymentNames .namespace | default $usual -}}
{{- if or (gt (len $name) 63) (contains "." $name) -}}
{{- fail (printf "%s has a dot or over 63 characters: set name or temporal.workerDeploymentNames" $name) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* No chart or app version here: these reach the pod template, where any change is a new Build ID. */}}
{{- define "worker.labels" -}}
app.kubernetes.io/name: {{ include "worker.name" .root | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* Deleting one of these objects strands pinned workflows, so neither Argo CD nor Helm may do it. */}}
{{- define "worker.protection" -}}
argocd.argoproj.io/sync-options: Prune=false,Delete=false
helm.sh/resource-policy: keep
{{- range $risk, $reason := .Values.waive }}
pinwatch.io/waive-{{ $risk }}: {{ $reason | quote }}
{{- end }}
{{- end }}

{{- define "worker.secretEnv" -}}
{{- range $name, $source := . }}
- name: {{ $name | quote }}
  valueFrom:
    secretKeyRef: {name: {{ $source.name | quote }}, key: {{ $source.key | quote }}}
{{- end }}
{{- end }}

{{/* Literal values, not a ConfigMap: an old build then restarts with the configuration it was released with. */}}
{{- define "worker.env" -}}
{{- range $name, $value := .Values.env }}
{{- if hasKey $.Values.secretEnv $name }}{{ fail (printf "%s is in both env and secretEnv" $name) }}{{ end }}
- name: {{ $name | quote }}
  value: {{ $value | replace "$" "$$" | quote }}
{{- end }}
{{- include "worker.secretEnv" .Values.secretEnv }}
{{- end }}

{{/* What the worker, the migration and the API have in common. */}}
{{- define "worker.container" -}}
image: {{ required "image is required: give repository:tag@digest" .Values.image | quote }}
resources: {{ toJson .Values.resources }}
securityContext: {{ toJson .Values.securityContext }}
{{- end }}

{{- define "worker.volumeMounts" -}}
- {name: tmp, mountPath: /tmp}
{{- range .Values.volumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* Ends with the list of volumes, so that a caller can add to it. */}}
{{- define "worker.pod" -}}
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- else }}
automountServiceAccountToken: false
{{- end }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- range .Values.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
