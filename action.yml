name: Arc check
description: Fails unless every change in a pull request was planned, approved and verified with Arc.
inputs:
  base:
    description: The branch that the change will be merged into.
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  project:
    description: The folder that holds .arc/.
    default: .
runs:
  using: composite
  steps:
    # From this action's own copy, and with -I, so that no file of the branch is imported.
    - name: Install Arc
      shell: bash
      run: |
        python3 -I -m venv "$RUNNER_TEMP/arc"
        "$RUNNER_TEMP/arc/bin/python" -I -m pip install --quiet --no-compile "$GITHUB_ACTION_PATH"
    - name: Fetch the base and the history
      shell: bash
      env:
        BASE: ${{ inputs.base }}
      run: |
        deepen=
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then deepen=--unshallow; fi
        git fetch --quiet --no-tags --no-recurse-submodules ${deepen:+"$deepen"} origin \
          "+refs/heads/$BASE:refs/remotes/origin/$BASE" "$(git rev-parse HEAD)"
    - name: Check
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        PROJECT: ${{ inputs.project }}
      run: |
        if [ "$(cd "$PROJECT" && pwd -P)" != "$(cd -P . && cd "$PROJECT" && pwd)" ]; then
          echo "::error::The project's folder is reached through a link, which could lead to other rules."
          exit 1
        fi
        "$RUNNER_TEMP/arc/bin/arc" -C "$PROJECT" check --base "refs/remotes/origin/$BASE" --format markdown |
          tee -a "$GITHUB_STEP_SUMMARY"
