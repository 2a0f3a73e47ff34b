apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: temporal-server
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  project: temporal-workers
  destination: {server: "https://kubernetes.default.svc", namespace: temporal}
  sources:
    - repoURL: https://git.example.com/your-org/your-repository.git
      targetRevision: main
      ref: values
    # Chart 1.6.0 carries server 1.31.2.
    - repoURL: https://go.temporal.io/helm-charts
      chart: temporal
      targetRevision: 1.6.0
      helm:
        releaseName: temporal
        valueFiles: [$values/manifests/temporal/values.yaml]
  syncPolicy:
    automated: {prune: false, selfHeal: true}
    syncOptions: [ServerSideApply=true]
