"""The entries of a history. `kind` is not stored: it is the last word of `event`."""

from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from arc.model.plan import Break, Plan, Verdict
from arc.model.records import Files, Promise, Rules
from arc.model.results import Outcome, Result

Channel = Literal["terminal", "typed", "dialog", "review", "script"]
"""The way by which a person's decision came."""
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


class Comment(TypedDict):
    place: str
    text: str


class Trial(TypedDict):
    """A criterion's break, and what its check made of it."""

    id: str
    change: Break
    outcome: Outcome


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


class Approval(_Stamped, _Contents):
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
    waiver: NotRequired[str]
    through: NotRequired[str]
    """The person grants the later gates, up to this phase."""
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
