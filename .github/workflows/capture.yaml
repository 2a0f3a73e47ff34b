name: capture
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
env:
  PINWATCH: .
  CONTEXT: worker
  CODE: --app pinwatch_renewal.app:app

jobs:
  capture:
    # Does nothing until it is told where Temporal is. The runner must be able to reach it.
    if: vars.TEMPORAL_ADDRESS != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions: {}
    steps:
      - uses: actions/checkout@v4
        with:
          token: ${{ secrets.PULL_REQUEST_TOKEN }}
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$PINWATCH"
      - run: docker build --tag candidate "$CONTEXT"
      # Fields to keep, and never to keep, are in histories/index.yaml. A withheld history fails this step.
      - run: |
          read -ra code <<< "$CODE"
          pinwatch capture --into histories "${code[@]}" --image candidate --limit 2000
        env:
          TEMPORAL_ADDRESS: ${{ vars.TEMPORAL_ADDRESS }}
          TEMPORAL_NAMESPACE: ${{ vars.TEMPORAL_NAMESPACE }}
          TEMPORAL_API_KEY: ${{ secrets.TEMPORAL_API_KEY }}
      # What was written is safe to add even if another history was withheld.
      - if: ${{ !cancelled() }}
        run: |
          git add histories
          git diff --cached --quiet && exit
          git switch --create "capture/$GITHUB_RUN_ID"
          git -c user.name=pinwatch -c user.email=pinwatch@users.noreply.github.com commit --message "Add captured histories"
          git push origin HEAD
          gh pr create --fill --head "$(git branch --show-current)"
        env:
          GH_TOKEN: ${{ secrets.PULL_REQUEST_TOKEN }}
