# `arc init` writes this to .github/workflows/arc.yml. Make both jobs required checks.
name: Arc
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]  # `edited` is also sent when the base is changed
  merge_group:
permissions:
  contents: read
jobs:
  # Was every change approved? This runs nothing from the branch.
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7  # if tasks change submodules, add `submodules: recursive` and `fetch-depth: 0`
      - uses: OWNER/arc@COMMIT  # the repository and commit that you installed Arc from
        with:
          optional: true  # a branch with no task passes; `false` asks for a task behind every change
  # Does what finished tasks promised still hold? This runs the branch's code, so give it no secrets.
  promises:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      # Set up here whatever the project's tests need and the runner lacks.
      - uses: OWNER/arc@COMMIT
        with:
          command: promises
