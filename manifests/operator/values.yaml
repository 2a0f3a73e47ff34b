# A placeholder until the first `pinwatch bump`.
image:
  repository: registry.example.com/pinwatch-operator
  tag: unreleased
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
controller:
  namespace: temporal-worker-controller
  release: temporal-worker-controller
prometheusRule:
  runbookUrl: https://git.example.com/your-org/pinwatch/blob/main/RUNBOOK.md
