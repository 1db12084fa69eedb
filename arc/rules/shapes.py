"""The shapes of what Arc stores. They are plain dicts, so that fields Arc does not know survive a write.

An optional key is left out unless it is set, so that a plan reads the same as it did in an earlier release.
An event's `kind` is not stored: it is the last word of `event`.
"""

from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict


class Criterion(TypedDict):
    id: str
    text: str
    check: str | None
    keeps: NotRequired[bool]
    once: NotRequired[bool]


class Step(TypedDict):
    id: str
    text: str
    files: list[str]
    covers: list[str]
    needs: list[str]
    moves: NotRequired[dict[str, str]]


class Retirement(TypedDict):
    promise: str
    why: str
    check: NotRequired[str]
    """With this, the promise lives on with a new command."""


class Choice(TypedDict):
    id: str
    ask: str
    options: list[str]
    """The first is the agent's advice."""


class Answer(TypedDict):
    id: str
    ask: str
    answer: str
    advised: bool


class Outdated(TypedDict):
    """Old tests that the plan makes wrong."""

    file: str
    why: str


class Plan(TypedDict):
    criteria: list[Criterion]
    steps: list[Step]
    docs: list[str]
    retires: NotRequired[list[Retirement]]
    choices: NotRequired[list[Choice]]
    outdates: NotRequired[list[Outdated]]


class Break(TypedDict):
    """One replacement in one file, which makes a criterion false."""

    file: str
    old: str
    new: str


Verdict = TypedDict("Verdict", {"id": str, "met": bool, "why": str, "break": NotRequired[Break]})


class Followed(TypedDict):
    """How the work follows one of the person's answers or remarks."""

    id: str
    how: str


class ReviewExtras(TypedDict, total=False):
    reviewer: Literal["fresh", "author"]
    nits: list[str]
    followed: list[Followed]


class Review(ReviewExtras):
    verdicts: list[Verdict]
    open_findings: list[str]


Outcome = Literal["caught", "survived", "did not load", "timed out", "not applied"]
"""Of trying a break. Only `caught` shows that the check can fail."""


class Counts(TypedDict):
    """Of tests, from the runner's closing lines."""

    passed: int
    failed: int
    skipped: int


class Result(TypedDict):
    """One run of one check. `exit` is None if it ran out of time."""

    ids: list[str]
    command: str
    exit: int | None
    seconds: float
    output: NotRequired[str]
    """Which tests failed, and why. It may hold a secret, so it stays in the checkout, as `last_line` does."""
    last_line: NotRequired[str]
    """In place of `counts`, for a runner that Arc does not know."""
    counts: NotRequired[Counts]
    failed: NotRequired[list[str]]
    """A short digest of each failing test's name."""
    retried: NotRequired[int]
    """How many tests passed only when the runner tried them again."""
    crashed: NotRequired[bool]
    """It failed only by a crash, as on an undefined name."""
    did_not_load: NotRequired[bool]
    """It failed before any test could, as with a syntax error or a missing command."""


STATE_VERSION = 4
INDEX_VERSION = 2
PLAN = "plan"
DONE = "done"
"""In a grant: every later gate."""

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
    review: NotRequired[bool]
    """Its artifact is a review that may be left out."""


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
    more: NotRequired[int]
    """A task names a few promises to a command. This many others have the same one."""
    was: NotRequired[str]
    """Its command before this task's plan changed it."""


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


Channel = Literal["terminal", "typed", "dialog", "review", "script"]
"""The way by which a person's decision came."""
Then = Literal["commit", "pr"]
"""What the agent is to do once the task is done."""
ConcernCode = Literal[
    "check_failed",
    "not_met",
    "tests_not_run",
    "out_of_scope",
    "test_changed",
    "break_survived",
    "open_finding",
    "not_seen",
    "nothing_changed",
    "flaky",
    "scope_widened",
    "unproven",
]
"""The worst first."""
StoredFiles = list[str] | Files
"""Keys into `kept`; or, from version 2, the changes themselves. `Task.files` reads both."""


class Concern(TypedDict):
    code: ConcernCode
    text: str
    about: NotRequired[list[str]]
    """The failures that it stands for. Other failures are another concern."""
    gone: NotRequired[bool]
    """In an approval: it came up on the way, and no longer held."""


class Comment(TypedDict):
    place: str
    text: str


class Trial(TypedDict):
    """A criterion's break, and what its check made of it."""

    id: str
    change: Break
    outcome: Outcome
    check: NotRequired[str]


class _Stamped(TypedDict):
    event: str
    timestamp: str
    phase: str
    after: str
    """The digest of the event before."""


class Initialized(_Stamped):
    kind: Literal["initialized"]
    by: str
    head: str | None
    branch: NotRequired[str]
    queued_after: NotRequired[str]
    amends: NotRequired[str]
    base: NotRequired[str]
    builds_on: NotRequired[dict[str, str]]


class _Contents(TypedDict, total=False):
    """What came to a gate."""

    artifact: str | None
    files: StoredFiles
    out_of_scope: list[str]
    plan: Plan
    promises: list[Promise]
    promises_left_out: list[str]


if TYPE_CHECKING:  # mypy lets an event be built from these only if they can hold nothing more

    class Stamp(_Stamped, closed=True): ...

    class Contents(_Contents, closed=True): ...

else:
    Stamp, Contents = _Stamped, _Contents


class Drafted(_Stamped, _Contents):
    kind: Literal["drafted"]
    by: str
    head: str | None
    blocked: NotRequired[str]
    concerns: NotRequired[list[Concern]]
    """Under a grant, those that stopped it. Mending them does not spare the person the look."""


class Said(TypedDict, total=False):
    """What a person adds to an approval."""

    waiver: str
    through: str
    """They grant the later gates, up to this phase or DONE."""
    answers: list[Answer]
    remarks: list[str]
    then: Then


class Approval(_Stamped, _Contents, Said, ReviewExtras):
    """A gate was passed: `approved` by a person, or `passed` with nobody looking."""

    kind: Literal["approved", "passed"]
    id: str
    previous: str | None
    workflow: str
    by: str
    channel: Channel | Literal["submit"]
    digest: str
    signature: NotRequired[str]
    rules: NotRequired[Rules]
    concerns: NotRequired[list[Concern]]
    results: NotRequired[list[Result]]
    verdicts: NotRequired[list[Verdict]]
    open_findings: NotRequired[list[str]]
    trials: NotRequired[list[Trial]]
    tests: NotRequired[str]
    """The digest of the test changes that were seen to fail."""
    grant: NotRequired[str]
    """The id of the approval under whose grant this passed."""
    widens: NotRequired[bool]
    """An amendment that only adds files, and so undoes nothing."""
    same_code: NotRequired[list[str]]
    """The code's fingerprint under the old plan and under the amended one."""
    carried: NotRequired[StoredFiles]
    """Work in progress. Only a gate that does not judge the code has this."""


class Rejected(_Stamped):
    kind: Literal["rejected"]
    by: str
    channel: Channel
    reason: str
    comments: NotRequired[list[Comment]]


class Reopened(_Stamped):
    kind: Literal["reopened"]
    by: str
    carried: StoredFiles
    agent: NotRequired[str]
    """The client whose model asked for it. Without this, a person did."""


class StepsDone(_Stamped):
    kind: Literal["done"]
    steps: dict[str, str]


class Run(_Stamped):
    kind: Literal["run"]
    results: list[Result]
    fingerprints: list[str]
    whole: NotRequired[str]
    """A fingerprint that covers the docs too."""
    formatted: NotRequired[str]
    """A digest of the work that the formatters ran on."""
    trials: NotRequired[list[Trial]]
    baseline: NotRequired[bool]
    beside: NotRequired[str]
    """Of a baseline: a digest of the tests that other work had brought by then."""
    judges: NotRequired[list[str]]
    """The changed files that judge the work. `old_tests` ran with these as they were before it."""
    old_tests: NotRequired[list[Result]]
    rewrote: NotRequired[list[str]]


class Dropped(_Stamped):
    kind: Literal["dropped"]
    by: str
    channel: Channel
    reason: NotRequired[str]
    carried: NotRequired[StoredFiles]


class Other(TypedDict):
    """From the first format, or from another tool. It is history, and permits nothing."""

    kind: Literal["other"]
    event: str
    timestamp: str


Event = Initialized | Drafted | Approval | Rejected | Reopened | StepsDone | Run | Dropped | Other
SHAPES: dict[str, type] = {
    "initialized": Initialized,
    "drafted": Drafted,
    "approved": Approval,
    "passed": Approval,
    "rejected": Rejected,
    "reopened": Reopened,
    "done": StepsDone,
    "run": Run,
    "dropped": Dropped,
    "other": Other,
}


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
