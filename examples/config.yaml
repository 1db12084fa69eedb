# Copy to .arc/config.yaml. Every key is optional.
principles:
  - No new runtime dependency
  - Stored data stays readable
checks:
  - git diff --check
lenses: [criteria, correctness, accessibility]
always_in_scope: [CHANGELOG.md]
require_task: true
