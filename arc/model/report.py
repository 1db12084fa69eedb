"""The gate report: all that stands at a task's gate. The terminal, the page and the record only render it."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from arc.model.events import Concern, Rejected, Trial
from arc.model.evidence import Evidence
from arc.model.patterns import Patterns
from arc.model.plan import Criterion, Plan, Review, Step, Verdict
from arc.model.records import PLAN, Change, Promise
from arc.model.standing import Standing
from arc.model.task import Task


class Document(NamedTuple):
    phase: str
    path: str
    text: str
    earlier: dict[Literal["approved", "sent back"], str]
    """Other versions that a person decided on."""


class Quote(NamedTuple):
    """A section of an artifact: the agent's words, which Arc has not checked."""

    heading: str
    text: str


class ChangedFile(NamedTuple):
    path: str
    change: Change
    out_of_scope: bool = False
    approved: bool = False
    """By a person, just as it is."""
    new_part: Change | None = None
    """The change since a person approved an earlier version, if one did."""
    added: int | None = None
    removed: int | None = None
    """Lines of what is still to be approved."""
    renamed_from: str | None = None
    renamed_content: str | None = None
    """What it held under that name."""

    @property
    def to_approve(self) -> Change:
        return self.new_part or self.change

    @property
    def kind(self) -> str:
        return "renamed" if self.renamed_from else kind_of(self.to_approve)


class Undone(NamedTuple):
    """What approving an amendment takes back."""

    approvals: list[str]
    steps: list[str]


class Decision(NamedTuple):
    """What a person can decide now."""

    digest: str
    through: list[str]
    """The later gates that they may grant."""


class Row(NamedTuple):
    """A criterion, with all that bears on it."""

    criterion: Criterion
    steps: list[Step]
    files: list[str]
    untouched: list[str]
    """The steps' patterns that no changed file answers to."""
    evidence: Evidence | None
    verdict: Verdict | None
    trial: Trial | None


class Report(NamedTuple):
    task: Task
    standing: Standing
    concerns: list[Concern]
    notes: list[str]
    unmet: list[str]
    """Why it cannot be approved without a waiver."""
    documents: list[Document]
    why: str
    quote: Quote | None
    """What the gate's own artifact asks the person to decide."""
    findings: Quote | None
    plan: Plan | None
    writable: dict[str, list[str]]
    """For each phase after the plan."""
    promises: list[Promise]
    files: list[ChangedFile]
    evidence: list[Evidence]
    seen_to_fail: list[str]
    review: Review | None
    trials: list[Trial]
    covers_code: bool = True
    """False while the gate is about an artifact alone."""
    undone: Undone | None = None
    sent_back: Rejected | None = None
    """The rejection that the present work answers."""
    since_sent_back: Sequence[ChangedFile] = ()
    """How the code differs from what that rejection saw."""
    decision: Decision | None = None
    obstacle: str | None = None
    """Why the work tree cannot be looked at just now. The rest is then from the record."""

    @property
    def gate(self) -> str:
        return self.standing.gate["name"]

    @property
    def is_plan_gate(self) -> bool:
        return self.gate == PLAN and not self.task.closed

    @property
    def blocked(self) -> str | None:
        """Why the agent handed the task over with a requirement unmet."""
        return self.task.submission.get("blocked") if self.task.submission and self.unmet else None

    @property
    def review_is_new(self) -> bool:
        """Is there a review that no person has decided on?"""
        passed_unseen = any("verdicts" in approval for approval in self.task.unseen)
        return self.review is not None and ("verdicts" in self.standing.gate["requires"] or passed_unseen)

    @property
    def rows(self) -> list[Row]:
        return list(self._rows(self.plan)) if self.plan else []

    @property
    def other_evidence(self) -> list[Evidence]:
        """Of the project's own checks, and of inherited promises."""
        return [evidence for evidence in self.evidence if not evidence.check.criteria]

    def _rows(self, plan: Plan) -> Iterator[Row]:
        paths = [file.path for file in self.files]
        verdicts = {verdict["id"]: verdict for verdict in self.review["verdicts"]} if self.review else {}
        evidence = {id: one for one in self.evidence for id in one.check.criteria}
        trials = {trial["id"]: trial for trial in self.trials}
        for criterion in plan["criteria"]:
            id = criterion["id"]
            steps = [step for step in plan["steps"] if id in step["covers"]]
            patterns = [pattern for step in steps for pattern in step["files"]]
            files = list(filter(Patterns(patterns), paths))
            yield Row(
                criterion,
                steps,
                files,
                untouched(patterns, files),
                evidence.get(id),
                verdicts.get(id),
                trials.get(id),
            )


def kind_of(change: Change) -> str:
    if change["before"] == change["after"]:  # by a follow-up
        return "restored"
    if not change["before"]:
        return "added"
    return "changed" if change["after"] else "deleted"


def untouched(patterns: list[str], changed: list[str]) -> list[str]:
    exact = set(changed)
    return [p for p in dict.fromkeys(patterns) if p not in exact and not any(map(Patterns([p]), changed))]
