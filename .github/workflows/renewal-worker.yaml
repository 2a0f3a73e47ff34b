name: renewal worker
on:
  push:
    branches: [main]
    paths: ["worker/**"]
  pull_request:
    types: [opened, synchronize, reopened, closed]
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
    inputs:
      task: {type: choice, options: [release, capture], default: release}
permissions:
  actions: read
  contents: read

jobs:
  pinwatch:
    uses: ./.github/workflows/pinwatch.yaml
    with:
      name: renewal
      pinwatch: .
      repository: registry.example.com/renewal-worker
      context: worker
      code: --app pinwatch_renewal.app:app
      namespace: ${{ vars.TEMPORAL_NAMESPACE || 'renewals' }}
    secrets: inherit
