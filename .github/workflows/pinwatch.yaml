# Every pipeline of one worker. Its own workflow calls this one, and the event decides which jobs run.
name: pinwatch
on:
  workflow_call:
    inputs:
      name: {type: string, required: true, description: "The worker. Its values are in manifests/NAME."}
      pinwatch: {type: string, required: true, description: "What pip installs pinwatch from."}
      repository: {type: string, required: true, description: "Where images are pushed."}
      context: {type: string, default: ".", description: "The folder to build."}
      histories: {type: string, default: histories, description: "The corpus. Empty for activities only."}
      build: {type: string, default: "", description: "--file and --build-arg, as in a shell."}
      code: {type: string, default: "", description: "Options for replay, capture and publish, such as --app."}
      publish: {type: string, default: "", description: "Options for publish alone, such as --skip-start."}
      namespace: {type: string, default: "", description: "The Temporal namespace to capture from."}
      runner: {type: string, default: ubuntu-24.04, description: "Runs the jobs that reach Temporal."}
    secrets:
      REGISTRY_USERNAME: {required: false}
      REGISTRY_PASSWORD: {required: false}
      PULL_REQUEST_TOKEN: {required: false}
      TEMPORAL_API_KEY: {required: false}
      STAGING_TEMPORAL_API_KEY: {required: false}
env:
  NAME: ${{ inputs.name }}
  PINWATCH: ${{ inputs.pinwatch }}
  REPOSITORY: ${{ inputs.repository }}
  CONTEXT: ${{ inputs.context }}
  HISTORIES: ${{ inputs.histories }}
  BUILD: ${{ inputs.build }}
  CODE: ${{ inputs.code }}
  PUBLISH: ${{ inputs.publish }}
  STAGING_ADDRESS: ${{ vars.STAGING_TEMPORAL_ADDRESS || vars.TEMPORAL_ADDRESS }}
  GIT_AUTHOR_NAME: pinwatch
  GIT_AUTHOR_EMAIL: pinwatch@users.noreply.github.com
  GIT_COMMITTER_NAME: pinwatch
  GIT_COMMITTER_EMAIL: pinwatch@users.noreply.github.com
defaults:
  run:
    shell: bash

jobs:
  manifests:
    if: github.event_name == 'pull_request' && github.event.action != 'closed'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10  # v6.0.3
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1  # v6.3.0
        with:
          python-version: "3.15"
      - run: pip install "$PINWATCH"
      # The checkout is the pull request's merge commit, whose first parent is the base branch.
      - run: pinwatch lint manifests --base HEAD^ --format github
      - if: ${{ !cancelled() }}
        run: pinwatch plan HEAD^ manifests --format markdown | tee -a "$GITHUB_STEP_SUMMARY"

  replay:
    if: github.event_name == 'pull_request' && github.event.action != 'closed' && inputs.histories
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10  # v6.0.3
        with:
          fetch-depth: 0  # The gate compares the corpus with the base branch.
          persist-credentials: false
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1  # v6.3.0
        with:
          python-version: "3.15"
      - run: pip install "$PINWATCH"
      - run: |
          eval "set -- $BUILD"
          docker build --tag candidate "$@" "$CONTEXT"
      - run: |
          eval "set -- $CODE"
          pinwatch replay "$HISTORIES" "$@" --image candidate --format github
      - if: contains(inputs.code, '--app') || contains(inputs.code, '--workflows')
        run: |
          eval "set -- $CODE"
          pinwatch patches "$HISTORIES" "$@" --image candidate --format github

  publish:
    if: github.event_name == 'push' || github.event.inputs.task == 'release'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    concurrency: publish-${{ inputs.name }}
    outputs:
      image: ${{ steps.publish.outputs.image }}
      digest: ${{ steps.publish.outputs.digest }}
    steps:
      - name: See that the repository is set up
        run: |
          [[ $REPOSITORY != registry.example.com/* ]] || todo+=" Set \`repository\` in $NAME-worker.yaml."
          [[ $PINWATCH != *git.example.com/* ]] || todo+=" Set \`pinwatch\` in $NAME-worker.yaml."
          [[ $HAS_LOGIN == true ]] || todo+=" Add the secrets REGISTRY_USERNAME and REGISTRY_PASSWORD."
          [[ $HAS_TOKEN == true ]] || todo+=" Add the secret PULL_REQUEST_TOKEN, which may push branches and open pull requests."
          if [[ $todo ]]; then
            echo "::error::Nothing was released.$todo Then run this workflow from the Actions tab."
            exit 1
          fi
        env:
          HAS_LOGIN: ${{ secrets.REGISTRY_USERNAME != '' && secrets.REGISTRY_PASSWORD != '' }}
          HAS_TOKEN: ${{ secrets.PULL_REQUEST_TOKEN != '' }}
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10  # v6.0.3
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1  # v6.3.0
        with:
          python-version: "3.15"
      - run: pip install "$PINWATCH"
      - run: |
          registry=()  # A repository such as acme/shop names no host.
          case ${REPOSITORY%%/*} in *.* | *:* | localhost) registry=("${REPOSITORY%%/*}") ;; esac
          docker login "${registry[@]}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      - id: publish
        run: |
          eval "set -- $BUILD $CODE $PUBLISH"
          [[ -z $HISTORIES ]] || set -- "$@" --histories "$HISTORIES"
          image=$(pinwatch publish "$REPOSITORY:sha-${GITHUB_SHA:0:10}" "$@" \
            --context "$CONTEXT" --base "$BEFORE" --report "$RUNNER_TEMP/replay.json")
          printf 'image=%s\ndigest=%s\n' "$image" "${image##*:}" >> "$GITHUB_OUTPUT"
        env:
          # A first push, and a forced one, have no earlier commit to compare the corpus with.
          BEFORE: ${{ !github.event.created && !github.event.forced && github.event.before || 'HEAD' }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f  # v7.0.0
        with:
          name: replay-${{ steps.publish.outputs.digest }}
          path: ${{ runner.temp }}/replay.json

  # Runs when staging's pull request is merged. Where CI cannot reach Temporal, production's is a draft instead.
  staging:
    if: >-
      github.event.pull_request.merged && (vars.STAGING_TEMPORAL_ADDRESS || vars.TEMPORAL_ADDRESS)
      && startsWith(github.head_ref, format('release/{0}/staging-', inputs.name))
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 70
    concurrency:
      group: staging-${{ inputs.name }}
      cancel-in-progress: true
    outputs:
      image: ${{ steps.wait.outputs.image }}
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10  # v6.0.3
        with:
          persist-credentials: false
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1  # v6.3.0
        with:
          python-version: "3.15"
      - run: pip install "$PINWATCH"
      - id: wait
        run: |
          image=$(pinwatch wait "manifests/$NAME/staging.yaml" --manifests manifests --address "$STAGING_ADDRESS")
          echo "image=$image" >> "$GITHUB_OUTPUT"
        env:
          TEMPORAL_API_KEY: ${{ secrets.STAGING_TEMPORAL_API_KEY || secrets.TEMPORAL_API_KEY }}

  # A job of its own, so that it can be run again: publish would refuse the tag a second time.
  bump:
    needs: [publish, staging]
    if: ${{ !cancelled() && (needs.publish.result == 'success' || needs.staging.result == 'success') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    env:
      IMAGE: ${{ needs.publish.outputs.image || needs.staging.outputs.image }}
      STAGED: ${{ needs.staging.result == 'success' }}
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10  # v6.0.3
        with:
          token: ${{ secrets.PULL_REQUEST_TOKEN }}
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1  # v6.3.0
        with:
          python-version: "3.15"
      - run: pip install "$PINWATCH"
      - if: needs.publish.result == 'success'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c  # v8.0.1
        with:
          name: replay-${{ needs.publish.outputs.digest }}
          path: ${{ runner.temp }}
      - if: needs.staging.result == 'success'
        run: |
          gh run download --name "replay-${IMAGE##*:}" --dir "$RUNNER_TEMP" \
            || echo "::warning::The replay report of $IMAGE is gone. The pull request will say so."
        env:
          GH_TOKEN: ${{ github.token }}
      - run: |
          named=${IMAGE%@*} start=$(git rev-parse HEAD) replay=()
          [[ ! -f $RUNNER_TEMP/replay.json ]] || replay=(--replay "$RUNNER_TEMP/replay.json")
          propose() {
            local branch="release/$NAME/$1-${named##*:}" title="Release $NAME ${named##*:} to $1"
            [[ $(gh pr list --head "$branch" --json number --jq length) == 0 ]] || return 0
            git switch --force-create "$branch" "$start"
            pinwatch bump "manifests/$NAME/$1.yaml" "$IMAGE" --manifests manifests \
              "${replay[@]}" --pull-request "$RUNNER_TEMP/plan.md"
            git diff --quiet && return
            printf '%s\n\n' "$2" | cat - "$RUNNER_TEMP/plan.md" > "$RUNNER_TEMP/body.md"
            git commit --all --message "$title"
            git push --force origin HEAD
            gh pr create --title "$title" --body-file "$RUNNER_TEMP/body.md" --head "$branch" "${@:3}"
          }
          if [[ $STAGED == true ]]; then
            propose production "This build is current in staging, and pinwatch check finds nothing wrong there."
          elif [[ $STAGING_ADDRESS ]]; then
            propose staging "Production's pull request opens once this is merged, and the build is healthy."
          else
            propose staging "Merge this before production's pull request."
            propose production "**A draft, because CI cannot see staging.** Mark it ready once \`pinwatch wait manifests/$NAME/staging.yaml\` passes for this image." --draft
          fi
        env:
          GH_TOKEN: ${{ secrets.PULL_REQUEST_TOKEN }}  # Pull requests of the built-in token start no checks.

  capture:
    if: >-
      (github.event_name == 'schedule' || github.event.inputs.task == 'capture')
      && vars.TEMPORAL_ADDRESS && inputs.histories
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10  # v6.0.3
        with:
          token: ${{ secrets.PULL_REQUEST_TOKEN }}
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1  # v6.3.0
        with:
          python-version: "3.15"
      - run: pip install "$PINWATCH"
      - run: |
          eval "set -- $BUILD"
          docker build --tag candidate "$@" "$CONTEXT"
      # Fields to keep, and never to keep, are in the corpus's index.yaml. A withheld history fails this step.
      - run: |
          eval "set -- $CODE"
          pinwatch capture --into "$HISTORIES" "$@" --image candidate --limit 2000
        env:
          TEMPORAL_ADDRESS: ${{ vars.TEMPORAL_ADDRESS }}
          TEMPORAL_NAMESPACE: ${{ inputs.namespace }}
          TEMPORAL_API_KEY: ${{ secrets.TEMPORAL_API_KEY }}
      # What was written is safe to add even if another history was withheld.
      - if: ${{ !cancelled() }}
        run: |
          git add "$HISTORIES"
          git diff --cached --quiet && exit
          git switch --create "capture/$NAME/$GITHUB_RUN_ID"
          git commit --message "Add captured histories of $NAME"
          git push origin HEAD
          gh pr create --fill --head "$(git branch --show-current)"
        env:
          GH_TOKEN: ${{ secrets.PULL_REQUEST_TOKEN }}
