# For the `temporal` chart. The server and its schema tools take their version from the chart, together.
server:
  replicaCount: 2
  config:
    logLevel: info
    persistence:
      numHistoryShards: 512  # Fixed for good at the first start.
      datastores:
        default:
          sql:
            <<: &postgres
              pluginName: postgres12_pgx
              connectAddr: temporal-database:5432
              connectProtocol: tcp
              user: temporal
              existingSecret: temporal-database
              secretKey: password
              maxConns: 10
            databaseName: temporal
        visibility:
          sql:
            <<: *postgres
            databaseName: temporal_visibility
schema:
  # The Job runs before each sync, and a sync has no timeout of its own.
  activeDeadlineSeconds: 900
  backoffLimit: 6
# For 1.29 images only.
shims:
  dockerize: false
  elasticsearchTool: false
