# Adds four keys to Argo CD's own ConfigMap. A field manager of its own leaves the other keys alone:
#   kubectl apply --server-side --field-manager pinwatch -k manifests/argocd/health
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: argocd
generatorOptions:
  disableNameSuffixHash: true
configMapGenerator:
  - name: argocd-cm
    files:
      - resource.customizations.health.temporal.io_WorkerDeployment=workerdeployment.lua
      - resource.customizations.health.temporal.io_WorkerResourceTemplate=workerresourcetemplate.lua
      - resource.customizations.health.pinwatch.io_WorkerHealth=workerhealth.lua
      - resource.customizations.health.argoproj.io_Application=application.lua
