"""What `arc check` reports: its failures and, for each finished task, why, the evidence, and who approved."""

from typing import Literal, NotRequired, TypedDict

from arc.model.events import Concern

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
]


class Failure(TypedDict):
    code: FailureCode
    message: str
    hint: str
    """Its commands stand in backticks, in the order in which they are to be run."""


class Evidence(TypedDict):
    id: str | None
    """A criterion's; the project's own checks have none."""
    text: str
    check: str | None
    outcome: str | None
    remarks: str
    met: bool | None


class Approval(TypedDict):
    phase: str
    by: str
    channel: str
    timestamp: str
    signer: NotRequired[str]
    waiver: NotRequired[str]
    through: NotRequired[str]
    out_of_scope: NotRequired[list[str]]


class Unseen(TypedDict):
    """A gate that passed under a grant."""

    phase: str
    how: str
    timestamp: str


class TaskSummary(TypedDict):
    id: str
    title: str
    why: str
    evidence: list[Evidence]
    concerns: list[Concern]
    findings: str
    approvals: list[Approval]
    unseen: list[Unseen]
    amends: NotRequired[str]


class Checked(TypedDict):
    base: str
    mode: str
    files: list[str]
    tasks: list[TaskSummary]
    notes: list[str]
    failures: list[Failure]
