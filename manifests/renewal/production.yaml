# `pinwatch bump` writes this line. Until the first release it is a placeholder that cannot be pulled.
image: registry.example.com/renewal-worker:unreleased@sha256:0000000000000000000000000000000000000000000000000000000000000000
temporal:
  namespaces: [renewals]
env:
  PINWATCH_LOG_FORMAT: json
  RENEWAL_PMS_URL: https://pms.example.com
  RENEWAL_NOTIFIER_URL: https://notify.example.com
