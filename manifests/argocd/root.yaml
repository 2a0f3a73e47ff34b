# The root has a project of its own. Whoever may write to the argocd namespace administers Argo CD, so it cannot be
# the workers' project; and the project `default` does not exist where Argo CD runs without its API server.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: temporal-workers-root
  namespace: argocd
spec:
  description: Creates the Applications of the project temporal-workers
  sourceRepos:
    - https://git.example.com/your-org/your-repository.git
  destinations:
    - {server: "https://kubernetes.default.svc", namespace: argocd}
  namespaceResourceWhitelist:
    - {group: argoproj.io, kind: Application}
    - {group: argoproj.io, kind: ApplicationSet}
---
# Creates the other Applications in order. None has a finalizer, so deleting one leaves its objects running.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: temporal-workers
  namespace: argocd
spec:
  project: temporal-workers-root
  source:
    repoURL: https://git.example.com/your-org/your-repository.git
    targetRevision: main
    path: manifests/argocd/applications
  destination: {server: "https://kubernetes.default.svc", namespace: argocd}
  syncPolicy:
    automated: {prune: false, selfHeal: true}
    retry: {limit: 5, refresh: true}
