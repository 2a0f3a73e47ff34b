name: release
on:
  push:
    branches: [main]
    paths: ["shop/**", "vendor/**", "Dockerfile", "requirements.txt"]
  workflow_dispatch:
env:
  PINWATCH: git+https://git.example.com/your-org/pinwatch.git
  REPOSITORY: registry.example.com/shop
  CONTEXT: .
  CODE: --app shop.app:app
  VALUES: manifests/shop

jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    concurrency: publish
    permissions:
      contents: read
    outputs:
      image: ${{ steps.publish.outputs.image }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$PINWATCH"
      - run: docker login "${REPOSITORY%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      - id: publish
        run: |
          read -ra code <<< "$CODE"
          image=$(pinwatch publish "$REPOSITORY:sha-${GITHUB_SHA:0:10}" "${code[@]}" \
            --context "$CONTEXT" --base "$BEFORE" --report "$RUNNER_TEMP/replay.json")
          echo "image=$image" >> "$GITHUB_OUTPUT"
        env:
          BEFORE: ${{ !github.event.created && !github.event.forced && github.event.before || 'HEAD' }}
      - uses: actions/upload-artifact@v4
        with:
          name: replay
          path: ${{ runner.temp }}/replay.json

  # A job of its own, so that it can be run again: publish would refuse the tag a second time.
  bump:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions: {}
    strategy:
      fail-fast: false
      matrix:
        stage: [staging, production]
    env:
      # Not the built-in token, whose pull requests start no checks.
      GH_TOKEN: ${{ secrets.PULL_REQUEST_TOKEN }}
      IMAGE: ${{ needs.publish.outputs.image }}
      STAGE: ${{ matrix.stage }}
    steps:
      - uses: actions/checkout@v4
        with:
          token: ${{ secrets.PULL_REQUEST_TOKEN }}
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$PINWATCH"
      - uses: actions/download-artifact@v4
        with:
          name: replay
          path: ${{ runner.temp }}
      - run: |
          pinwatch bump "$VALUES/$STAGE.yaml" "$IMAGE" --manifests manifests \
            --replay "$RUNNER_TEMP/replay.json" --pull-request "$RUNNER_TEMP/body.md"
          title="Release sha-${GITHUB_SHA:0:10} to $STAGE"
          git switch --create "release/$STAGE-${GITHUB_SHA:0:10}"
          git -c user.name=pinwatch -c user.email=pinwatch@users.noreply.github.com commit --all --message "$title"
          git push --force origin HEAD
          gh pr create --title "$title" --body-file "$RUNNER_TEMP/body.md" --head "$(git branch --show-current)"
