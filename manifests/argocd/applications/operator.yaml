apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: pinwatch-operator
  namespace: argocd
  annotations:
    # In the workers' wave, the last: in an earlier one, a sick operator would hold back every edit to them.
    argocd.argoproj.io/sync-wave: "3"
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
    retry: {limit: 5, refresh: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
