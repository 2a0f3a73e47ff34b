apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: temporal-worker-controller-crds
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "0"
spec:
  project: temporal-workers
  destination: {server: "https://kubernetes.default.svc", namespace: temporal-worker-controller}
  source:
    repoURL: registry-1.docker.io/temporalio
    chart: temporal-worker-controller-crds
    targetRevision: 0.27.1
    helm:
      releaseName: temporal-worker-controller-crds
  syncPolicy:
    # Pruning a CRD deletes every WorkerDeployment.
    automated: {prune: false, selfHeal: true}
    syncOptions: [ServerSideApply=true]
