"""The settings of a project that has no config file."""

from arc.model.records import Config, Rules

CONFIG_PATH = ".arc/config.yaml"
SIGNERS_PATH = ".arc/allowed_signers"

DEFAULTS: Config = {
    "mode": "solo",
    "language": "en",
    "principles": [],
    "checks": [],
    "check_timeout": 600,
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
    ],
    "require_task": False,
    "script_approvals": False,
    "exempt": [],
    "approvers": {},
    "author_may_approve": True,
}


def rules_of(config: Config) -> Rules:
    return {
        "principles": config["principles"],
        "checks": config["checks"],
        "lenses": config["lenses"],
        "always_in_scope": config["always_in_scope"],
        "test_files": config["test_files"],
    }
