# `pinwatch bump` writes this line. Until the first release it is a placeholder that cannot be pulled.
image: registry.example.com/shop:unreleased@sha256:0000000000000000000000000000000000000000000000000000000000000000
temporal:
  namespaces: [shop-staging]
replicas: 1
rollout:
  steps:
    - {rampPercentage: 50, pauseDuration: 1m}
