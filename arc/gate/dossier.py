"""All that a reader may want to know of one task, gathered at one moment."""

from collections.abc import Iterator
from typing import NamedTuple

from arc.gate import gate, summary
from arc.history.log import artifact_text
from arc.model import digest, kept, timeline, trace
from arc.model.errors import ArcError
from arc.model.plan import Plan, Verdict
from arc.model.records import PLAN, Change, Event, Rules
from arc.model.requirements import present_run
from arc.model.scope import Scope
from arc.model.standing import Standing, judges_code
from arc.model.task import Task, verb_of
from arc.storage import tasks
from arc.storage.store import Store


class Document(NamedTuple):
    phase: str
    path: str
    text: str
    earlier: dict[str, str]
    """Other texts that a person decided on, by what they did: `approved` or `sent back`."""


class ChangedFile(NamedTuple):
    path: str
    change: Change
    out_of_scope: bool = False
    approved: bool = False
    earlier: Change | None = None
    """The change as the last decision saw it."""


class Decision(NamedTuple):
    """What waits for a person."""

    digest: str
    summary: list[summary.Line]


class Dossier(NamedTuple):
    task: Task
    standing: Standing
    documents: list[Document]
    plan: Plan | None
    writable: dict[str, list[str]]
    files: list[ChangedFile]
    checks: list[trace.Check]
    verdicts: list[Verdict]
    notes: list[str]
    problems: list[str]
    covers_code: bool = True
    """False while the gate is about an artifact alone."""
    sent_back: Event | None = None
    """The rejection that the present work answers."""
    decision: Decision | None = None

    @property
    def traces(self) -> list[trace.Trace]:
        return trace.traces(self.plan, [file.path for file in self.files], self.checks, self.verdicts)

    @property
    def events(self) -> list[timeline.Entry]:
        return timeline.entries(self.task)


def gather(store: Store, name: str) -> Dossier:
    task = tasks.named(store, name)
    if task.closed:
        return _from_the_record(store, task, [])
    try:
        return _as_it_stands(store, gate.inspect(store, task))
    except ArcError as error:  # a merge in progress or a missing plan hides nothing else
        return _from_the_record(store, task, [str(error)])


def _as_it_stands(store: Store, found: gate.Gate) -> Dossier:
    task, now, reading = found.task, found.look.changes, found.reading
    phase, covers_code = found.phase["name"], judges_code(found.task, found.phase)
    plan = reading.plan if phase == PLAN else task.plan
    submission, sent_back = _last_sent_back(task, phase)
    seen = (
        submission.get("files", {})
        if submission and covers_code
        else task.chain[-1].get("files", {})
        if task.approvals
        else {}
    )
    seen, approved = kept.unpacked(task.state, seen), set(filter(task.person_approved, now.approved))
    files = [
        ChangedFile(path, change, path in now.out_of_scope, path in approved, seen.get(path))
        for path, change in now.files.items()
    ]
    for path in now.out_of_scope:
        if path not in now.files:  # an approved change was undone
            undone = task.accepted[path]
            files.append(ChangedFile(path, {"before": undone["after"], "after": undone["before"]}, True))

    documents = [document for document in _documents(store, task) if document.phase != phase]
    if reading.text is not None:  # the very text that the digest names
        approvals = [approval for approval in task.chain if approval["phase"] == phase]
        decided = {"approved": approvals[-1] if approvals else None, "sent back": submission}
        texts = {verb: digest.kept(task.state, e.get("artifact")) for verb, e in decided.items() if e}
        earlier = {verb: text for verb, text in texts.items() if text not in (None, reading.text) and text}
        documents.append(Document(phase, task.state["artifacts"][phase], reading.text, earlier))

    run = present_run(task, found.look)
    results = (run or task.runs[-1])["results"] if task.runs else []
    refusal, waiting = found.refusal(), found.standing.status == "waiting"
    return Dossier(
        task,
        found.standing,
        documents,
        plan,
        _writable(task, plan, found.rules),
        files,
        trace.checks(plan, found.rules, results, fresh=run is not None),
        trace.approved_verdicts(task) if reading.verdicts is None else reading.verdicts,
        list(summary.notes(store, found)),
        [str(refusal)] if refusal and waiting else [],
        covers_code,
        sent_back,
        Decision(found.digest, summary.summary(store, found)) if waiting and not refusal else None,
    )


def _from_the_record(store: Store, task: Task, problems: list[str]) -> Dossier:
    stray = {path for approval in task.chain for path in approval.get("out_of_scope", [])}
    return Dossier(
        task,
        tasks.glance(store, task),
        list(_documents(store, task)),
        task.plan,
        _writable(task, task.plan, task.rules),
        [ChangedFile(path, change, path in stray, True) for path, change in task.accepted.items()],
        trace.final_checks(task) if task.closed else trace.checks(task.plan, task.rules, [], fresh=False),
        trace.approved_verdicts(task),
        [],
        problems,
    )


def _documents(store: Store, task: Task) -> Iterator[Document]:
    for phase, path in task.state["artifacts"].items():
        # A closed task never goes stale, so its file may have been edited since.
        approved = task.approvals.get(phase) if task.closed else None
        text = digest.kept(task.state, approved.get("artifact")) if approved else None
        if text := text or artifact_text(store, task.state, phase):
            yield Document(phase, path, text, {})


def _last_sent_back(task: Task, phase: str) -> tuple[Event | None, Event | None]:
    """The last submission that was rejected since this gate was passed, and its rejection."""
    found: tuple[Event | None, Event | None] = (None, None)
    submission = None
    for event in task.state["history"]:
        verb = verb_of(event) if event.get("phase") == phase else None
        if verb == "drafted":
            submission = event
        elif verb == "rejected":
            found = (submission, event)
        elif verb in ("approved", "passed"):
            found = (None, None)
    return found


def _writable(task: Task, plan: Plan | None, rules: Rules | None) -> dict[str, list[str]]:
    later = [phase for name, phase in task.phases.items() if name != PLAN] if plan else []
    return {phase["name"]: Scope.of(phase, plan, rules).describe() for phase in later}
