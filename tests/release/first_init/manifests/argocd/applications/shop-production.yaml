apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-production
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "3"
spec:
  project: temporal-workers
  destination: {server: "https://kubernetes.default.svc", namespace: shop-production}
  source:
    repoURL: https://git.example.com/your-org/your-repository.git
    targetRevision: main
    path: charts/versioned-worker
    helm:
      # Part of the deployment's name in Temporal. A new name strands pinned workflows.
      releaseName: shop
      valueFiles: [/manifests/shop/values.yaml, /manifests/shop/production.yaml]
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
