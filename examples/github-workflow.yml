# Copy to .github/workflows/arc.yml, and make the job a required check.
name: Arc
on: [pull_request, merge_group]
permissions:
  contents: read
jobs:
  check:
    # Leave out a dependency bot's pull requests. A job that is skipped counts as passed.
    # A merge queue does not name the author: there, list the bot's files under `exempt` in .arc/config.yaml.
    if: github.event.pull_request.user.login != 'dependabot[bot]'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4  # if tasks change submodules, add `submodules: recursive` and `fetch-depth: 0`
      - uses: OWNER/arc@COMMIT  # the repository that you installed Arc from
