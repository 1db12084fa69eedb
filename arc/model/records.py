"""The shapes of what Arc stores. They are plain dicts, so that fields Arc does not know survive a write."""

from typing import Any, Literal, NotRequired, TypedDict

STATE_VERSION = 3
INDEX_VERSION = 2
PLAN = "plan"

Requirement = Literal[
    "criteria", "test_first", "verdicts", "steps", "evidence", "failing_check", "same_tests"
]


class Rules(TypedDict):
    """The part of the config that is approved with a plan, and binds the task from then on."""

    principles: list[str]
    checks: list[str]
    lenses: list[str]
    always_in_scope: list[str]
    test_files: list[str]
    formatters: NotRequired[list[str]]


class Config(Rules):
    mode: Literal["solo", "team"]
    language: Literal["en", "ko"]
    script_approvals: bool
    check_timeout: float
    require_task: bool
    exempt: list[str]
    approvers: dict[str, list[str]]
    author_may_approve: bool
    approve_through: bool
    promise_seconds: float


class Phase(TypedDict):
    name: str
    template: str | None
    sections: list[str]
    writes: list[str]
    requires: list[Requirement]
    gate: bool
    baseline: bool
    skill: str
    guidance: str


class Workflow(TypedDict):
    description: str
    phases: list[Phase]


class Change(TypedDict):
    """One file's change. A content is git's "MODE BLOB", or None where there is no file."""

    before: str | None
    after: str | None
    patch: NotRequired[str]


Files = dict[str, Change]


class Promise(TypedDict):
    """A finished task's criterion with its check. The name is `TASK.C1`."""

    name: str
    text: str
    check: str


class State(TypedDict):
    version: int
    id: str
    title: str
    slug: str
    workflow: str
    phase: str
    artifacts: dict[str, str]
    history: list[dict[str, Any]]
    """As stored. `Task.events` has them typed, with what they name in `kept` put back."""
    definition: Workflow
    kept: dict[str, Any]
