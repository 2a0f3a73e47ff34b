{{- if .Values.migration.command }}
{{- $labels := include "worker.labels" (dict "root" . "component" "migration") }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "worker.name" . }}-migration
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
  annotations:
    {{- /* Argo CD runs these Helm hooks as PreSync. */}}
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- /* A sync has no timeout of its own: a hook that hangs would hold back every later release. */}}
  activeDeadlineSeconds: {{ int .Values.migration.deadlineSeconds }}
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- $labels | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "worker.pod" . | nindent 6 }}
      containers:
        - name: migration
          {{- include "worker.container" . | nindent 10 }}
          command: {{ toJson .Values.migration.command }}
          volumeMounts:
            {{- include "worker.volumeMounts" . | nindent 12 }}
          {{- with include "worker.env" . }}
          env:
            {{- . | indent 12 }}
          {{- end }}
{{- end }}
