# Optional. To use it, move both files of this folder into ../applications.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: temporal-database
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
spec:
  project: temporal-workers
  destination: {server: "https://kubernetes.default.svc", namespace: temporal}
  source:
    repoURL: https://git.example.com/your-org/your-repository.git
    targetRevision: main
    path: manifests/temporal/database
  # Not automated: a person syncs the database.
  syncPolicy:
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
