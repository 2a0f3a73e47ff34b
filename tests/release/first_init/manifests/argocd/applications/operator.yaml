apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: pinwatch-operator
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  project: temporal-workers
  destination: {server: "https://kubernetes.default.svc", namespace: pinwatch}
  source:
    repoURL: https://git.example.com/your-org/your-repository.git
    targetRevision: main
    path: charts/pinwatch-operator
    helm:
      releaseName: pinwatch-operator
      valueFiles: [/manifests/operator/values.yaml]
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
