name: Arc check
description: Checks that a pull request was planned, approved and verified with Arc, or runs the project's promises.
inputs:
  base:
    description: The branch that the change will be merged into.
    default: ${{ github.base_ref || github.event.merge_group.base_ref || github.event.repository.default_branch }}
  project:
    description: The folder that holds .arc/.
    default: .
  optional:
    description: With `true`, a branch that carries no task passes.
    default: "false"
  command:
    description: >-
      `check`, which runs nothing from the branch; or `promises`, which runs the branch's tests, and so belongs
      in a job of its own, after the project's set-up.
    default: check
runs:
  using: composite
  steps:
    # From this action's own copy, and with -I, so that no file of the branch is imported.
    - name: Install Arc
      id: install
      shell: bash
      run: |
        python3 -I -m venv "$RUNNER_TEMP/arc"
        python="$RUNNER_TEMP/arc/bin/python"
        if [ ! -e "$python" ]; then python="$RUNNER_TEMP/arc/Scripts/python.exe"; fi
        "$python" -I -m pip install --quiet --no-compile "$GITHUB_ACTION_PATH"
        echo "python=$python" >> "$GITHUB_OUTPUT"
    - name: Run the promises
      if: inputs.command == 'promises'
      shell: bash
      env:
        PROJECT: ${{ inputs.project }}
        PYTHON: ${{ steps.install.outputs.python }}
      run: |
        "$PYTHON" -I -m arc -C "$PROJECT" promises --run
    - name: Fetch the base and the history
      if: inputs.command != 'promises'
      shell: bash
      env:
        BASE: ${{ inputs.base }}
      run: |
        branch=${BASE#refs/heads/}  # a merge queue gives the full name
        base=refs/remotes/origin/$branch
        deepen=
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then deepen=--unshallow; fi
        if ! GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules ${deepen:+"$deepen"} origin \
          "+refs/heads/$branch:$base" "$(git rev-parse HEAD)"; then
          # A checkout that has all the history needs no fetch.
          if [ -n "$deepen" ] || ! git show-ref --quiet --verify "$base"; then
            echo "::error::Cannot fetch the base branch. On a private repository, let actions/checkout keep" \
              "its credentials (persist-credentials: true, with contents: read), or give it fetch-depth: 0."
            exit 1
          fi
        fi
        if git merge-base --is-ancestor HEAD "$base"; then
          echo "::error::The checkout is of the base branch, so there is no change to check." \
            "Run this on pull_request or merge_group. Under pull_request_target, check out the pull request's head."
          exit 1
        fi
    - name: Check
      if: inputs.command != 'promises'
      shell: bash
      env:
        OPTIONAL: ${{ inputs.optional }}
        BASE: ${{ inputs.base }}
        PROJECT: ${{ inputs.project }}
        PYTHON: ${{ steps.install.outputs.python }}
      run: |
        if [ "$(cd "$PROJECT" && pwd -P)" != "$(cd -P . && cd "$PROJECT" && pwd)" ]; then
          echo "::error::The project's folder is reached through a link, which could lead to other rules."
          exit 1
        fi
        options=(--base "refs/remotes/origin/${BASE#refs/heads/}" --format markdown)
        if [ "$OPTIONAL" = true ]; then options+=(--optional); fi
        "$PYTHON" -I -m arc -C "$PROJECT" check "${options[@]}" | tee -a "$GITHUB_STEP_SUMMARY"
