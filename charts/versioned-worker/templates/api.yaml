{{- /* An ordinary Deployment: a client of Temporal is no version, and must not linger with a draining build. */}}
{{- if .Values.api.command }}
{{- $labels := include "worker.labels" (dict "root" . "component" "api") }}
{{- $temporal := .Values.temporal }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "worker.name" . }}-api
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  replicas: {{ .Values.api.replicas }}
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $labels | nindent 8 }}
    spec:
      {{- include "worker.pod" . | nindent 6 }}
        {{- with $temporal.mutualTLSSecret }}
        - {name: temporal-tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
      containers:
        - name: api
          {{- include "worker.container" . | nindent 10 }}
          command: {{ toJson .Values.api.command }}
          volumeMounts:
            {{- include "worker.volumeMounts" . | nindent 12 }}
            {{- if $temporal.mutualTLSSecret }}
            - {name: temporal-tls, mountPath: /etc/temporal/tls, readOnly: true}
            {{- end }}
          env:
            - {name: TEMPORAL_ADDRESS, value: {{ quote $temporal.address }}}
            - {name: TEMPORAL_NAMESPACE, value: {{ first $temporal.namespaces | quote }}}
            {{- if or $temporal.tlsServerName $temporal.mutualTLSSecret }}
            - {name: TEMPORAL_TLS, value: "true"}
            {{- end }}
            {{- with $temporal.tlsServerName }}
            - {name: TEMPORAL_TLS_SERVER_NAME, value: {{ quote . }}}
            {{- end }}
            {{- if $temporal.mutualTLSSecret }}
            - {name: TEMPORAL_TLS_CLIENT_CERT_PATH, value: /etc/temporal/tls/tls.crt}
            - {name: TEMPORAL_TLS_CLIENT_KEY_PATH, value: /etc/temporal/tls/tls.key}
            {{- end }}
            {{- if $temporal.apiKeySecret.name }}
            {{- include "worker.secretEnv" (dict "TEMPORAL_API_KEY" $temporal.apiKeySecret) | indent 12 }}
            {{- end }}
            {{- include "worker.env" . | indent 12 }}
            {{- include "worker.secretEnv" .Values.api.secretEnv | indent 12 }}
          ports:
            - {name: http, containerPort: {{ .Values.api.port }}, protocol: TCP}
          readinessProbe:
            {{- with .Values.api.readinessPath }}
            httpGet: {path: {{ quote . }}, port: http}
            {{- else }}
            tcpSocket: {port: http}
            {{- end }}
            periodSeconds: 5
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "worker.name" . }}-api
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  selector:
    {{- $labels | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http, protocol: TCP}
{{- end }}
