# This namespace's UID is part of the controller's identity in Temporal. Recreating it blocks every rollout.
apiVersion: v1
kind: Namespace
metadata:
  name: temporal-worker-controller
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/sync-wave: "-1"
