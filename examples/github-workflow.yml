# Copy to .github/workflows/arc.yml, and make the job a required check.
name: Arc
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/arc@COMMIT  # the repository that you installed Arc from
