# A version tag publishes what teams install: the operator's image, both charts and both Python packages.
name: distribute
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  packages: write
defaults:
  run:
    shell: bash

jobs:
  distribute:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      REGISTRY: ${{ vars.REGISTRY || format('ghcr.io/{0}', github.repository_owner) }}
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10  # v6.0.3
        with:
          persist-credentials: false
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1  # v6.3.0
        with:
          python-version: "3.15"
      - run: pip install . uv
      - run: |
          version=$(pinwatch --version)
          if [[ v${version##* } != "$GITHUB_REF_NAME" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but pyproject.toml says ${version##* }."
            exit 1
          fi
      - run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
        env:
          USERNAME: ${{ vars.REGISTRY && secrets.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ vars.REGISTRY && secrets.REGISTRY_PASSWORD || github.token }}
      # The published chart names the image by its digest, so its users set none.
      - run: |
          image=${REGISTRY,,}/pinwatch-operator:${GITHUB_REF_NAME#v}
          docker build --tag "$image" --file operator/Dockerfile .
          digest=$(docker push "$image" | grep --only-matching 'digest: sha256:[0-9a-f]*' | tail --lines 1)
          pinwatch bump charts/pinwatch-operator/values.yaml "$image@${digest#digest: }"
          echo "The operator's image is \`$image@${digest#digest: }\`." > "$RUNNER_TEMP/notes.md"
      # Helm uses docker's login.
      - run: |
          helm package charts/pinwatch-operator charts/versioned-worker --destination "$RUNNER_TEMP/charts"
          for chart in "$RUNNER_TEMP"/charts/*.tgz; do
            helm push "$chart" "oci://${REGISTRY,,}/charts"
          done
      - run: |
          git restore charts
          uv build --wheel --out-dir "$RUNNER_TEMP/wheels" .
          uv build --wheel --out-dir "$RUNNER_TEMP/wheels" worker
          gh release create "$GITHUB_REF_NAME" --notes-file "$RUNNER_TEMP/notes.md" "$RUNNER_TEMP"/wheels/*.whl
        env:
          GH_TOKEN: ${{ github.token }}
