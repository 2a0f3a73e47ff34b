name: review
on:
  pull_request:
env:
  PINWATCH: .

jobs:
  manifests:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$PINWATCH"
      - run: pinwatch lint manifests --format github
      # The checkout is the pull request's merge commit, whose first parent is the base branch.
      - if: ${{ !cancelled() }}
        shell: bash
        run: pinwatch plan HEAD^ manifests --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
