# Shows the result of gamma.yml on the pull request, also if that comes from a fork.
# GitHub runs the default branch's version of this file, and no code of the pull request.
name: Mutation testing comment

on:
  workflow_run:
    workflows: [Mutation testing]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

concurrency:
  group: gamma-comment-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}

env:
  # The same as in gamma.yml.
  GAMMA_SOURCE: ""

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - name: Install Gamma
        run: pipx install "${GAMMA_SOURCE:?fill in GAMMA_SOURCE in this workflow}"
      # The artifact is untrusted, so it goes to a folder in which nothing runs.
      - uses: actions/download-artifact@v7
        continue-on-error: true
        with:
          name: gamma-changed-lines
          path: ${{ runner.temp }}/gamma
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: gamma comment "$RUNNER_TEMP/gamma/gamma-report.json"
