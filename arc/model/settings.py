"""The settings of a project that has no config file."""

from arc.model.records import Config, Rules

CONFIG_PATH = ".arc/config.yaml"
SIGNERS_PATH = ".arc/allowed_signers"

DEFAULTS: Config = {
    "mode": "solo",
    "language": "en",
    "principles": [],
    "checks": [],
    "check_timeout": 3600,
    "lenses": ["criteria", "correctness and boundary cases", "call sites", "security", "simplicity"],
    "always_in_scope": [],
    "test_files": [
        "**/test/**",
        "**/tests/**",
        "**/__tests__/**",
        "**/spec/**",
        "**/test_*",
        "**/*_test.*",
        "**/*.test.*",
        "**/*.spec.*",
        "**/*Test.*",
        "**/tests.py",
        "**/conftest.py",
        "**/Test/**",
        "**/*Tests/**",
        "**/*.Test/**",
        "**/src/*Test/**",
        "**/*_test/**",
        "**/*_tests/**",
        "**/*-tests/**",
        "**/e2e/**",
        "**/cypress/**",
        "**/testdata/**",
        "**/__snapshots__/**",
        "**/__mocks__/**",
        "**/step_definitions/**",
        "**/*Tests.*",
        "**/*_tests.*",
        "**/*.tests.*",
        "**/*_unittest.*",
        "**/*.cy.ts",
        "**/*.cy.tsx",
        "**/*.cy.js",
        "**/*.cy.jsx",
        "**/*.e2e.*",
        "**/*.e2e-spec.*",
        "**/*.test-d.ts",
        "**/*-test.js",
        "**/*-test.ts",
        "**/test.js",
        "**/test.ts",
        "**/tests.rs",
        "**/*_spec.rb",
        "**/*_spec.lua",
        "**/*_SUITE.erl",
        "**/*.t",
        "**/*.t.sol",
        "**/*.bats",
        "**/*.feature",
        "**/*.tftest.hcl",
    ],
    "require_task": False,
    "script_approvals": False,
    "exempt": [],
    "approvers": {},
    "author_may_approve": True,
    "approve_through": False,
    "formatters": [],
    "promise_seconds": 120,
}


def rules_of(config: Config) -> Rules:
    rules: Rules = {
        "principles": config["principles"],
        "checks": config["checks"],
        "lenses": config["lenses"],
        "always_in_scope": config["always_in_scope"],
        "test_files": config["test_files"],
    }
    if config.get("formatters"):
        rules["formatters"] = config["formatters"]
    return rules
