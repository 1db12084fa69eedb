"""The one error type, and the codes that programs rely on. A code may be added, and none is ever renamed."""

from collections.abc import Sequence
from typing import Literal, TypedDict

ErrorCode = Literal[
    # What was asked
    "usage",
    "invalid_title",
    "invalid_slug",
    "invalid_reason",
    "invalid_search",
    "no_such_folder",
    "no_project",
    "no_task",
    "no_such_task",
    "ambiguous_task",
    "no_artifact",
    "unknown_phase",
    "unknown_step",
    "unknown_workflow",
    "exists",
    # Where the task stands
    "closed",
    "not_approved",
    "not_done",
    "not_waiting",
    "queued",
    "stale",
    "lost_task",
    "already_merged",
    # What a phase requires
    "invalid_plan",
    "invalid_report",
    "invalid_break",
    "steps_left",
    "no_evidence",
    "checks_failed",
    "no_failing_check",
    "tests_changed",
    "unknown_requirement",
    # Running checks
    "checks_running",
    "cancelled",
    "break_conflict",
    "promises_broken",
    # A person's decision
    "person_only",
    "declined",
    "digest_mismatch",
    "needs_waiver",
    "script_approvals_off",
    "approve_through_off",
    # Signing
    "no_signing_key",
    "no_ssh_keygen",
    "signing_failed",
    "unsigned",
    "bad_signature",
    "wrong_approver",
    "own_approval",
    # Files
    "invalid_config",
    "invalid_template",
    "invalid_workflow",
    "damaged_state",
    "conflicted_state",
    "newer_state",
    "not_utf8",
    "too_large",
    "unreadable",
    "outside_project",
    "write_failed",
    "locked",
    # Git
    "git_busy",
    "git_failed",
    "no_commit",
    "no_merge_base",
    "unknown_base",
    "unapproved_changes",
    # Installing and serving
    "bad_settings",
    "client_failed",
    "client_missing",
    "folder_in_use",
    "name_taken",
    "not_installed",
    "unhealthy",
    "port_in_use",
    "tool_failed",
]
FailureCode = Literal[
    "no_task",
    "task_open",
    "task_dropped",
    "change_differs",
    "change_missing",
    "artifact_changed",
    "history_rewritten",
    "unsupported_phase",
    "beyond_grant",
    "out_of_scope",
    "bad_follow_up",
    "loosened_rules",
    "script_approvals_off",
    "approve_through_off",
    "unsigned",
    "bad_signature",
    "wrong_approver",
    "own_approval",
    "damaged_state",
    "conflicted_state",
    "newer_state",
    "too_large",
    "invalid_workflow",
    "no_submodule",
    "other_project",
]
"""Why `arc check` fails."""


class Problem(TypedDict):
    """An error as data."""

    code: ErrorCode | FailureCode
    message: str
    hint: str


class ArcError(Exception):
    """A refusal: a stable `code`, a `message` with the cause, and a `hint` with what to do next."""

    def __init__(self, code: ErrorCode, message: str, hint: str, failures: Sequence[Problem] = ()) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint
        self.failures = list(failures)
        """Of `check`: each failure, with its own code."""

    def as_problem(self) -> Problem:
        return {"code": self.code, "message": self.message, "hint": self.hint}

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"
