# Copy this file and gamma-comment.yml to .github/workflows/, and fill in `env` in both.
# To upload the nightly SARIF to code scanning, set the repository variable GAMMA_CODE_SCANNING to `true`.
name: Mutation testing

on:
  pull_request:
  # Pull requests start from the verdicts of their base branch.
  push:
    branches: [main, master]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  # A run that waits is cancelled by the next of its group, so a push must not share the night's.
  group: gamma-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

# Expressions reach scripts only through the environment, where a shell cannot run them.
# These are no repository variables, since a pull request from a fork does not get those.
env:
  # What pip installs Gamma from: git+https://HOST/OWNER/gamma@COMMIT
  GAMMA_SOURCE: ""
  # The folder of the Cargo workspace.
  GAMMA_WORKSPACE: .
  # How many undetected mutants a pull request may add.
  GAMMA_MAX_NEW_SURVIVORS: "0"
  # The effective score that the whole project must reach.
  GAMMA_MIN_SCORE: "0"
  # How long a pull request may spend on the whole project.
  GAMMA_TIME_BUDGET: 30m

jobs:
  changed-lines:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          # `--since` needs the merge base.
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - name: Install Gamma
        run: pipx install "${GAMMA_SOURCE:?fill in GAMMA_SOURCE in this workflow}"
      - name: Mutate the changed lines
        working-directory: ${{ env.GAMMA_WORKSPACE }}
        env:
          BASE: ${{ github.base_ref }}
        run: gamma run --workspace --since "origin/$BASE" --max-new-survivors "$GAMMA_MAX_NEW_SURVIVORS" --artifact-dir "$RUNNER_TEMP/gamma"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: gamma-changed-lines
          path: ${{ runner.temp }}/gamma/gamma-*
          if-no-files-found: ignore
          overwrite: true

  whole-project:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: recursive
          persist-credentials: false
      - name: Install Gamma
        run: pipx install "${GAMMA_SOURCE:?fill in GAMMA_SOURCE in this workflow}"
      - uses: actions/cache/restore@v5
        with:
          path: |
            ${{ runner.temp }}/gamma/gamma-verdicts*.bin
            ${{ runner.temp }}/gamma/gamma-trend.json
          key: gamma-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gamma-verdicts-
      - name: Judge what the change can affect
        working-directory: ${{ env.GAMMA_WORKSPACE }}
        env:
          MIN_SCORE: ${{ env.GAMMA_MIN_SCORE }}
          BUDGET: ${{ github.event_name == 'pull_request' && env.GAMMA_TIME_BUDGET || '4h' }}
        run: gamma run --workspace --incremental verdicts --time-budget "$BUDGET" --min-score "$MIN_SCORE" --artifact-dir "$RUNNER_TEMP/gamma"
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: |
            ${{ runner.temp }}/gamma/gamma-verdicts*.bin
            ${{ runner.temp }}/gamma/gamma-trend.json
          key: gamma-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: gamma-whole-project
          path: ${{ runner.temp }}/gamma/gamma-report.*
          if-no-files-found: ignore
          overwrite: true

  shard:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        # Count from 0. The number of shards is the length of this list.
        index: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: recursive
          persist-credentials: false
      - name: Install Gamma
        run: pipx install "${GAMMA_SOURCE:?fill in GAMMA_SOURCE in this workflow}"
      # A shard with no mutant that compiles has no score, which is not a failure of the whole run.
      - name: Judge one shard
        working-directory: ${{ env.GAMMA_WORKSPACE }}
        env:
          INDEX: ${{ matrix.index }}
          COUNT: ${{ strategy.job-total }}
        run: gamma run --workspace --shard-index "$INDEX" --shard-count "$COUNT" --artifact-dir "$RUNNER_TEMP/gamma"
          || jq -e 'all(.files[].mutants[]; .status == "CompileError")' "$RUNNER_TEMP/gamma/gamma-report.json"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: gamma-shard-${{ matrix.index }}
          path: ${{ runner.temp }}/gamma/gamma-*
          overwrite: true

  merge:
    needs: shard
    # Also after a shard has failed, so that the others' verdicts are published.
    if: ${{ !cancelled() && needs.shard.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - name: Install Gamma
        run: pipx install "${GAMMA_SOURCE:?fill in GAMMA_SOURCE in this workflow}"
      - uses: actions/download-artifact@v7
        with:
          pattern: gamma-shard-*
          path: shards
      # A lone artifact is unpacked with no folder of its own, hence the `**`.
      - name: Merge the shards
        run: shopt -s globstar; gamma merge shards/**/gamma-report.json --json-report gamma-report.json --html-report gamma-report.html
      # `gamma merge` fails if a shard is missing, but writes its reports first.
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: gamma-merged
          path: gamma-report.*
          overwrite: true
      - name: Check the score
        env:
          MIN_SCORE: ${{ env.GAMMA_MIN_SCORE }}
        run: gamma gate gamma-report.json --min-score "$MIN_SCORE"

  # A job of its own, so that the token that can write never meets the project's tests.
  code-scanning:
    needs: shard
    if: ${{ !cancelled() && needs.shard.result != 'skipped' && vars.GAMMA_CODE_SCANNING == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: read
      contents: read
      security-events: write
    strategy:
      fail-fast: false
      matrix:
        # The same list as the shards'.
        index: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v6
        with:
          # Given the source, the upload warns of each fingerprint that is not its own.
          sparse-checkout: /.github/
          sparse-checkout-cone-mode: false
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: gamma-shard-${{ matrix.index }}
          path: ${{ runner.temp }}/gamma
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/gamma/gamma-report.sarif
          category: gamma-shard-${{ matrix.index }}
