apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: temporal-workers
  namespace: argocd
spec:
  description: Versioned Temporal workers, and what releases and watches them
  sourceRepos:
    - https://git.example.com/your-org/your-repository.git
    - registry-1.docker.io/temporalio
    - https://go.temporal.io/helm-charts
  destinations:
    - {server: "https://kubernetes.default.svc", namespace: temporal-worker-controller}
    - {server: "https://kubernetes.default.svc", namespace: pinwatch}
    - {server: "https://kubernetes.default.svc", namespace: temporal}
    - {server: "https://kubernetes.default.svc", namespace: shop-staging}
    - {server: "https://kubernetes.default.svc", namespace: shop-production}
  clusterResourceWhitelist:
    - {group: "", kind: Namespace}
    - {group: apiextensions.k8s.io, kind: CustomResourceDefinition}
    - {group: rbac.authorization.k8s.io, kind: ClusterRole}
    - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding}
    - {group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration}
