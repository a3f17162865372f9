name: apportion
description: Check that out/ is current and valid, and tell reviewers what a pull request does.

inputs:
  environments:
    description: Names of the environments to check, separated by spaces. By default all.
    default: ""
  label:
    description: The pull-request label that allows destructive changes, until the next push.
    default: allow-destructive
  live:
    description: >-
      A snapshot that an earlier step wrote, or a folder that holds ENV.json for each environment.
      The comment then names the jobs that the change evicts, strands or starts.
    default: ""
  trace:
    description: >-
      Past jobs, as a CSV, a dump or a folder of those. The comment then shows their waits, evictions
      and lost GPU hours under both sides of the change.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        update-environment: false
    - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
      with:
        go-version: "1.26"
        cache: false

    # The tool is built from the commit that this action came from, so one pin covers both.
    - name: Install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        "$PYTHON" -m venv "$RUNNER_TEMP/apportion"
        "$RUNNER_TEMP/apportion/bin/pip" install --quiet --constraint requirements.txt .
        make kubeconform
        cp .tools/bin/kubeconform "$RUNNER_TEMP/apportion/bin"

    - name: Check
      shell: bash
      env:
        ENVIRONMENTS: ${{ inputs.environments }}
        LABEL: ${{ inputs.label }}
        LIVE: ${{ inputs.live }}
        TRACE: ${{ inputs.trace }}
        GITHUB_TOKEN: ${{ github.token }}
      run: PATH="$RUNNER_TEMP/apportion/bin:$PATH" python "$GITHUB_ACTION_PATH/check.py"
