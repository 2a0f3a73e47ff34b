apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: renewal-staging
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "3"
spec:
  project: temporal-workers
  destination: {server: "https://kubernetes.default.svc", namespace: renewal-staging}
  source:
    repoURL: https://git.example.com/your-org/your-repository.git
    targetRevision: main
    path: charts/versioned-worker
    helm:
      # Part of the deployment's name in Temporal. A new name strands pinned workflows.
      releaseName: renewal
      valueFiles: [/manifests/renewal/values.yaml, /manifests/renewal/staging.yaml]
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # Without refresh, every retry of a failed migration goes to the bad commit, even once a fix is pushed.
    retry: {limit: 5, refresh: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
