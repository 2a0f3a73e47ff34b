"""A worker's manifests with nothing wrong, for tests to spoil."""

import yaml

from pinwatch_ci.sources.loading import Loader
from pinwatch_core.programs import tool

DIGEST = "sha256:" + "a" * 64
IMAGE = f"registry.example.com/shop:v1@{DIGEST}"
NEXT_IMAGE = "registry.example.com/shop:v2@sha256:" + "b" * 64
WORKER = f"""\
apiVersion: temporal.io/v1alpha1
kind: WorkerDeployment
metadata:
  name: shop
  namespace: team
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  replicas: 2
  workerOptions:
    connectionRef:
      name: temporal
    temporalNamespace: orders
  rollout:
    strategy: Progressive
    steps:
      - rampPercentage: 10
        pauseDuration: 5m
      - rampPercentage: 50
        pauseDuration: 10m
    gate: {{workflowType: Gate}}
  sunset:
    scaledownDelay: 1h
    deleteDelay: 24h
  template:
    metadata:
      labels: {{app: shop, version: v1}}
    spec:
      terminationGracePeriodSeconds: 90
      containers:
        - name: worker
          image: {IMAGE}  # Written by the pipeline.
          ports:
            - containerPort: 8080
          resources:
            requests: {{cpu: 500m, memory: 1Gi}}
          envFrom:
            - configMapRef:
                name: settings
          env:
            - name: REGION
              value: north
            - name: TOKEN
              valueFrom:
                secretKeyRef: {{name: keys, key: token}}
"""
CONNECTION = """\
apiVersion: temporal.io/v1alpha1
kind: Connection
metadata: {name: temporal, namespace: team}
spec:
  hostPort: temporal:7233
"""
SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: team}
data: {RATE: "1"}
"""
KEYS = """\
apiVersion: v1
kind: Secret
metadata: {name: keys, namespace: team}
stringData: {token: hunter2}
"""
AUTOSCALER = """\
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata: {name: scaler, namespace: team}
spec:
  workerDeploymentRef: {name: shop}
  template: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 3}}
"""
CLEAN = "---\n".join([WORKER, CONNECTION, SETTINGS, KEYS])


def edited(text, *edits):
    """`edits` are old, new, old, new and so on. Each old text must be there."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


def annotated(text, name, value):
    return edited(text, "  annotations:\n", f"  annotations:\n    {name}: {value}\n")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return folder


def load(*paths, **options):
    return Loader(tool, **options).load(paths)
