# What staging and production share. Each needs a Secret named renewal with the four keys below.
temporal:
  address: temporal-frontend.temporal.svc:7233
autoHalt: true
argoHealth: true
secretEnv:
  RENEWAL_DATABASE_URL: {name: renewal, key: database-url}
  RENEWAL_PMS_TOKEN: {name: renewal, key: pms-token}
  RENEWAL_NOTIFIER_TOKEN: {name: renewal, key: notifier-token}
migration:
  command: [renewal, migrate]
api:
  command: [renewal, serve, --host, 0.0.0.0, --port, "8700"]
  port: 8700
  readinessPath: /healthz
  secretEnv:
    RENEWAL_TOKEN: {name: renewal, key: routes-token}
