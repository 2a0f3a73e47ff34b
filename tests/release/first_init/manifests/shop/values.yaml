# What staging and production share. charts/versioned-worker/values.schema.json describes every value.
temporal:
  address: "temporal-frontend.temporal.svc:7233"
