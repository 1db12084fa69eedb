"""The shapes of what Arc stores. They are plain dicts, so that fields Arc does not know survive a write."""

from typing import Literal, NotRequired, Required, TypedDict

from arc.model.plan import Plan, Verdict
from arc.model.results import Result

STATE_VERSION = 2
INDEX_VERSION = 2
PLAN = "plan"


class Rules(TypedDict):
    """The part of the config that is approved with a plan, and binds the task from then on."""

    principles: list[str]
    checks: list[str]
    lenses: list[str]
    always_in_scope: list[str]
    test_files: list[str]


class Config(Rules):
    mode: Literal["solo", "team"]
    language: Literal["en", "ko"]
    script_approvals: bool
    check_timeout: float
    require_task: bool
    exempt: list[str]
    approvers: dict[str, list[str]]
    author_may_approve: bool


class Phase(TypedDict):
    name: str
    template: str | None
    sections: list[str]
    writes: list[str]
    requires: list[str]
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


class Comment(TypedDict):
    place: str
    text: str


class Event(TypedDict, total=False):
    """One entry of a history. docs/formats.md says which events have which fields."""

    event: Required[str]
    timestamp: Required[str]
    phase: str
    after: str
    by: str
    channel: str
    head: str | None
    id: str
    previous: str | None
    workflow: str
    digest: str
    artifact: str | None
    plan: Plan
    rules: Rules
    verdicts: list[Verdict]
    files: dict[str, Change]
    carried: dict[str, Change]
    out_of_scope: list[str]
    tests: str
    waiver: str
    signature: str
    reason: str
    comments: list[Comment]
    steps: dict[str, str]
    results: list[Result]
    fingerprints: list[str]
    rewrote: list[str]
    baseline: bool


class State(TypedDict):
    version: int
    id: str
    title: str
    slug: str
    workflow: str
    phase: str
    artifacts: dict[str, str]
    history: list[Event]
    definition: Workflow
    kept: dict[str, str]
