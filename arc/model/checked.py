"""What `arc check` reports: its failures and, for each finished task, why, the evidence, and who approved."""

from typing import NotRequired, TypedDict

from arc.model.codes import FailureCode
from arc.model.events import Concern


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
