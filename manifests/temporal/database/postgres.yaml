# One PostgreSQL with no replica and no backup. It needs a Secret temporal-database with the key password.
apiVersion: v1
kind: Service
metadata:
  name: temporal-database
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  selector: {app.kubernetes.io/name: temporal-database}
  ports:
    - {name: postgres, port: 5432, protocol: TCP}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: temporal-database
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  serviceName: temporal-database
  replicas: 1
  # A sync never restarts the database. A person deletes the pod, at a time of their choosing.
  updateStrategy: {type: OnDelete}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {app.kubernetes.io/name: temporal-database}
  template:
    metadata:
      labels: {app.kubernetes.io/name: temporal-database}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: docker.io/library/postgres:17.6-bookworm
          args: [-c, max_connections=300]
          env:
            - {name: POSTGRES_USER, value: temporal}
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: temporal-database, key: password}
          ports:
            - {name: postgres, containerPort: 5432, protocol: TCP}
          # No liveness probe: it would restart a database that is only busy, or recovering.
          readinessProbe:
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, temporal]}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
