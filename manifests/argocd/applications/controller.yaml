apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: temporal-worker-controller
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  project: temporal-workers
  destination: {server: "https://kubernetes.default.svc", namespace: temporal-worker-controller}
  sources:
    - repoURL: https://git.example.com/your-org/your-repository.git
      targetRevision: main
      path: manifests/controller
    # Chart 0.27.1 carries controller v1.8.1. Its webhook needs cert-manager in the cluster.
    - repoURL: registry-1.docker.io/temporalio
      chart: temporal-worker-controller
      targetRevision: 0.27.1
      helm:
        # Part of the identity that the controller claims in Temporal. A new name blocks every rollout.
        releaseName: temporal-worker-controller
        valuesObject:
          replicas: 2
          # Refuses a WorkerDeployment that the controller could not decode.
          webhook: {enabled: true}
          # It caches every Secret that it can see.
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true]
