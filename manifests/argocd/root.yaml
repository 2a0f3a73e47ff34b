# Creates the other Applications in order. None has a finalizer, so deleting one leaves its objects running.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: temporal-workers
  namespace: argocd
spec:
  # Not temporal-workers: whoever may write to the argocd namespace administers Argo CD.
  project: default
  source:
    repoURL: https://git.example.com/your-org/your-repository.git
    targetRevision: main
    path: manifests/argocd/applications
  destination: {server: "https://kubernetes.default.svc", namespace: argocd}
  syncPolicy:
    automated: {prune: false, selfHeal: true}
