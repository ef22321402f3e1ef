# Copy this file to .github/workflows/, and set these repository variables:
#   GAMMA_SOURCE         what pip installs Gamma from: git+https://HOST/OWNER/gamma@COMMIT
#   GAMMA_WORKSPACE      optional: the folder of the Cargo workspace, if it is not the top one
#   GAMMA_MIN_SCORE      optional: the effective score that the whole project must reach
#   GAMMA_TIME_BUDGET    optional: how long a pull request may spend on the whole project (30m)
#   GAMMA_CODE_SCANNING  optional: `true` uploads the nightly SARIF to code scanning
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
  group: gamma-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

# Expressions reach scripts only through the environment, where a shell cannot run them.
env:
  GAMMA_SOURCE: ${{ vars.GAMMA_SOURCE }}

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
        run: pipx install "${GAMMA_SOURCE:?set the repository variable GAMMA_SOURCE}"
      - name: Mutate the changed lines
        working-directory: ${{ vars.GAMMA_WORKSPACE || '.' }}
        env:
          BASE: ${{ github.base_ref }}
        run: gamma run --workspace --since "origin/$BASE" --artifact-dir "$RUNNER_TEMP/gamma"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: gamma-changed-lines
          path: ${{ runner.temp }}/gamma/gamma-*
          if-no-files-found: ignore
          overwrite: true

  # This also sees a deleted or weakened test, which changes no line that has a mutant.
  whole-project:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: recursive
          persist-credentials: false
      - name: Install Gamma
        run: pipx install "${GAMMA_SOURCE:?set the repository variable GAMMA_SOURCE}"
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/gamma/gamma-verdicts.bin
          key: gamma-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gamma-verdicts-
      - name: Judge what the change can affect
        working-directory: ${{ vars.GAMMA_WORKSPACE || '.' }}
        env:
          MIN_SCORE: ${{ vars.GAMMA_MIN_SCORE || '0' }}
          BUDGET: ${{ github.event_name == 'pull_request' && (vars.GAMMA_TIME_BUDGET || '30m') || '4h' }}
        run: gamma run --workspace --incremental verdicts --time-budget "$BUDGET" --min-score "$MIN_SCORE" --artifact-dir "$RUNNER_TEMP/gamma"
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: ${{ runner.temp }}/gamma/gamma-verdicts.bin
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
        run: pipx install "${GAMMA_SOURCE:?set the repository variable GAMMA_SOURCE}"
      # A shard with no mutant that compiles has no score, which is not a failure of the whole run.
      - name: Judge one shard
        working-directory: ${{ vars.GAMMA_WORKSPACE || '.' }}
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
        run: pipx install "${GAMMA_SOURCE:?set the repository variable GAMMA_SOURCE}"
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
          MIN_SCORE: ${{ vars.GAMMA_MIN_SCORE || '0' }}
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
