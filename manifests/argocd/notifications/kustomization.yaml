# Adds a trigger and its messages to Argo CD's notification settings, and leaves the other keys alone:
#   kubectl apply --server-side --field-manager pinwatch -k manifests/argocd/notifications
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: argocd
generatorOptions:
  disableNameSuffixHash: true
configMapGenerator:
  - name: argocd-notifications-cm
    files:
      - trigger.on-worker-trouble=trigger.txt
      - template.worker-degraded=degraded.txt
      - template.worker-sync-fails=sync-fails.txt
