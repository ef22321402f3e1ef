# Copy this file to .gitlab/gamma.yml, fill in the variables, and add to .gitlab-ci.yml:
#   include:
#     - local: .gitlab/gamma.yml
mutation-testing:
  stage: test
  image: rust:1
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # What pip installs Gamma from: git+https://HOST/OWNER/gamma@COMMIT
    GAMMA_SOURCE: ""
    # The folder of the Cargo workspace.
    GAMMA_WORKSPACE: .
    # How many undetected mutants a merge request may add.
    GAMMA_MAX_NEW_SURVIVORS: "0"
    # `--since` needs the merge base.
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
  before_script:
    - apt-get update -qq && apt-get install -y -qq pipx
    - PIPX_BIN_DIR=/usr/local/bin pipx install "${GAMMA_SOURCE:?fill in GAMMA_SOURCE in this file}"
  script:
    - cd "$GAMMA_WORKSPACE"
    # In a pipeline for merged results, HEAD holds the target branch's newer commits too.
    - gamma run --workspace --since "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      --max-new-survivors "$GAMMA_MAX_NEW_SURVIVORS" --sink gitlab --artifact-dir "$CI_PROJECT_DIR/gamma-reports"
  artifacts:
    when: always
    paths:
      - gamma-reports/gamma-report.html
      - gamma-reports/gamma-report.json
    reports:
      codequality: gamma-reports/gamma-code-quality.json
