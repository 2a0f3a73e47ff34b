# What staging and production share. Each needs a Secret named renewal with the five keys below.
temporal:
  address: temporal-frontend.temporal.svc:7233
autoHalt: true
argoHealth: true
# The longest activity, a page of a scan, may take 15 minutes. A worker with none running exits at once.
drainSeconds: 900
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
    RENEWAL_STAFF_TOKEN: {name: renewal, key: staff-token}
  # Label the namespace of each caller: the portal, the staff's tools, the PMS, or the ingress before them.
  networkPolicy:
    enabled: true
    from:
      - namespaceSelector:
          matchLabels: {pinwatch.io/calls-renewal: "true"}
