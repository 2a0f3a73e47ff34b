apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "pinwatch.labels" . | nindent 4 }}
spec:
  # Two would double the load on Temporal's rate limits. A dead one pages.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "pinwatch.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "pinwatch.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      {{- range $key := list "hostNetwork" "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          {{- with .Values.image }}
          image: "{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - operator
            - --host=$(POD_IP)
            - --metrics-port={{ .Values.ports.metrics }}
            - --health-port={{ .Values.ports.health }}
            - --status-port={{ .Values.ports.status }}
            - --log-format={{ .Values.logFormat }}
            - {{ printf "--runbook-url=%s" .Values.prometheusRule.runbookUrl | quote }}
            {{- with .Values.temporalUiUrl }}
            - {{ printf "--temporal-ui-url=%s" . | quote }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --kube-namespace={{ . }}
            {{- end }}
            {{- with .Values.controller.release }}
            - {{ printf "--controller=%s/%s" . $.Values.controller.namespace | quote }}
            {{- end }}
            {{- range $name, $value := .Values.thresholds }}
            - --threshold={{ $name }}={{ $value }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.ports.metrics }}
              protocol: TCP
            - name: health
              containerPort: {{ .Values.ports.health }}
              protocol: TCP
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 10
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
