"""The gate report: all that stands at a task's gate. The terminal, the page and the summary only render it.

It is built from the work tree for an open task, and from the history for a closed one.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from arc.changes import diffs
from arc.changes.tree import Tree
from arc.formats.markdown import Artifact, has_text
from arc.gate import Gate, artifacts
from arc.gate.notes import notes_at
from arc.rules.concerns import concerns_in_history, of_review
from arc.rules.errors import ArcError
from arc.rules.evidence import Evidence, checks_of, evidence_in_history, review_approved
from arc.rules.requirements import seen_to_fail
from arc.rules.scope import Patterns, Scope, untouched
from arc.rules.shapes import (
    PLAN,
    Change,
    Choice,
    Concern,
    Criterion,
    Drafted,
    Files,
    Plan,
    Promise,
    Rejected,
    Review,
    Rules,
    Step,
    Trial,
    Verdict,
)
from arc.rules.standing import Standing
from arc.rules.task import Task, is_review, step_digest
from arc.store import Store, tasks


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
    """The grant on offer, if any."""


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
    risks: Quote | None
    choices: Sequence[Choice] = ()
    """Those that approving answers."""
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
        passed_unattended = any("verdicts" in approval for approval in self.task.unattended)
        return self.review is not None and (is_review(self.standing.gate) or passed_unattended)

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


def report_of(store: Store, task: Task) -> Report:
    obstacle = None
    if not task.closed:
        try:
            return report_at(Gate.inspect(store, task))
        except ArcError as error:  # a merge in progress or a missing plan hides nothing else
            obstacle = error.message
    recorded = report_from_history(store, task)
    return recorded._replace(
        evidence=_with_output(store, task, recorded.evidence),
        files=compared(Tree(store.root), recorded.files),
        obstacle=obstacle,
    )


def report_at(gate: Gate) -> Report:
    task, refusal = gate.task, gate.refusal()
    plan = gate.reading.plan if gate.name == PLAN else task.plan
    documents = [document for document in _documents(gate.store, task) if document.phase != gate.name]
    if gate.reading.text is not None:  # the very text that the digest names
        documents.append(_with_earlier_versions(gate, gate.reading.text))
    known = {evidence.check.command: evidence for evidence in _with_output(gate.store, task, gate.evidence)}
    checks = checks_of(plan, gate.rules, gate.promises)
    can_decide = gate.standing.status == "waiting" and not gate.reading.error
    return Report(
        task=task,
        standing=gate.standing,
        concerns=gate.concerns.shown,
        notes=list(notes_at(gate)),
        unmet=refusal.message.split("\n") if refusal else [],
        documents=documents,
        why=_why(task, documents),
        quote=None
        if gate.has_review
        else _quote(gate.reading.text, ["Decide", "Changes", *gate.phase["sections"]]),
        findings=_findings(task, documents) if gate.review else None,
        plan=plan,
        writable=_writable(gate.store, task, plan, gate.rules),
        promises=gate.promises,
        files=changed_files(gate),
        evidence=[known.get(c.command, Evidence(c, "not run"))._replace(check=c) for c in checks],
        seen_to_fail=seen_to_fail(task, gate.work),
        review=gate.review,
        trials=[] if gate.name == PLAN else gate.trials or [],
        risks=_quote(_plan_text(documents), ["Risks"]),
        choices=gate.choices,
        covers_code=gate.judges_code,
        undone=_undone(gate),
        sent_back=last_sent_back(task, gate.name)[1],
        since_sent_back=since_sent_back(gate),
        decision=Decision(gate.digest, gate.worth_granting) if can_decide else None,
    )


def report_from_history(store: Store, task: Task) -> Report:
    documents, (review, trials) = list(_documents(store, task)), review_approved(task)
    concerns = concerns_in_history(task)
    if task.dropped and is_review(task.phase):  # its last review was never approved
        with suppress(ArcError):
            review, trials = artifacts.read(store, task, task.phase).review, None
        concerns[:0] = of_review(task, review, None) if review else []
    return Report(
        task=task,
        standing=tasks.glance(store, task),
        concerns=concerns,
        notes=[],
        unmet=[],
        documents=documents,
        why=_why(task, documents),
        quote=None,
        findings=_findings(task, documents) if review else None,
        plan=task.plan,
        writable=_writable(store, task, task.plan, task.rules),
        promises=task.promises,
        files=_stored_files(task),
        evidence=evidence_in_history(task),
        seen_to_fail=seen_to_fail(task, None),
        review=review,
        trials=trials or [],
        risks=_quote(_plan_text(documents), ["Risks"]),
    )


def diff_at(gate: Gate, report: Report) -> str:
    """Git's diff of what is to be approved here."""
    files = [file for file in report.files if file.out_of_scope or (gate.judges_code and not file.approved)]
    changes = {file.path: file.to_approve for file in files}
    changes |= {f.renamed_from: {"before": f.renamed_content, "after": None} for f in files if f.renamed_from}
    return diffs.unified(gate.work.tree, changes)


def _documents(store: Store, task: Task) -> Iterator[Document]:
    for phase, path in task.state["artifacts"].items():
        # A closed task never goes stale, so its file may have been edited since.
        approved = task.approved_text(phase) if task.closed else None
        if text := approved or tasks.artifact_text(store, task, phase):
            yield Document(phase, path, text, {})


def _with_earlier_versions(gate: Gate, text: str) -> Document:
    task = gate.task
    document = Document(gate.name, task.state["artifacts"][gate.name], text, {})
    approvals = [a for a in task.chain if a["phase"] == gate.name and a["kind"] == "approved"]
    if approvals and (approved := task.text(approvals[-1])) and approved != text:
        document.earlier["approved"] = approved
    submission = last_sent_back(task, gate.name)[0]
    if submission and (sent_back := task.text(submission)) and sent_back != text:
        document.earlier["sent back"] = sent_back
    return document


def _quote(text: str | None, headings: Sequence[str]) -> Quote | None:
    artifact = Artifact(text or "")
    sections = filter(None, map(artifact.section, headings))
    return next(
        (Quote(section.heading, section.text) for section in sections if has_text(section.text)), None
    )


def _plan_text(documents: Sequence[Document]) -> str | None:
    return next((document.text for document in documents if document.phase == PLAN), None)


def _with_output(store: Store, task: Task, evidence: Iterable[Evidence]) -> list[Evidence]:
    return [
        one._replace(result=one.result and tasks.with_output(store, task.id, one.result)) for one in evidence
    ]


def _why(task: Task, documents: Sequence[Document]) -> str:
    quote = _quote(_plan_text(documents), ["Context", *task.phases[PLAN]["sections"]])
    return quote.text if quote else ""


def _findings(task: Task, documents: Sequence[Document]) -> Quote | None:
    for document in reversed(documents):
        phase = task.phases.get(document.phase)
        if phase and is_review(phase):
            return _quote(document.text, ["Findings", *phase["sections"]])
    return None


def _writable(store: Store, task: Task, plan: Plan | None, rules: Rules | None) -> dict[str, list[str]]:
    writable = {}
    for name in list(task.phases)[task.position(PLAN) + 1 :] if plan else []:
        scope = Scope.of(task.phases[name], plan, rules)
        locks = (path for path in scope.lock_files() if os.path.isfile(os.path.join(store.root, path)))
        writable[name] = [*scope.describe(), *dict.fromkeys(locks)]
    return writable


def _undone(gate: Gate) -> Undone | None:
    task, amended = gate.task, gate.reading.plan
    if gate.name not in task.approvals:
        return None
    if gate.widens:
        return Undone([], [])
    lasting = task.outlasting(amended) if amended else {}
    later = list(task.phases)[task.position(gate.name) + 1 :]
    old_steps = task.plan["steps"] if task.plan and amended else []
    same = {(step["id"], step_digest(step)) for step in amended["steps"]} if amended else set()
    return Undone(
        approvals=[name for name in later if name in task.approvals and name not in lasting],
        steps=[
            s["id"] for s in old_steps if s["id"] in task.done_steps and (s["id"], step_digest(s)) not in same
        ],
    )


def changed_files(gate: Gate) -> list[ChangedFile]:
    task, changes, tree = gate.task, gate.work.changes, gate.work.tree
    approved, out_of_scope = _approved_by_a_person(task), set(changes.out_of_scope)
    edited = {
        path: seen["after"]
        for path, seen in approved.items()
        if (now := changes.files.get(path))
        and now["before"] == seen["before"]
        and now["after"] != seen["after"]
    }
    kept = tree.read_all(edited.items())
    files: dict[str, ChangedFile] = {}
    for path, change in changes.files.items():
        files[path] = ChangedFile(path, change, path in out_of_scope, approved.get(path) == change)
        if path in edited and (edited[path] is None or edited[path] in kept):
            files[path] = files[path]._replace(new_part={"before": edited[path], "after": change["after"]})
    for path in out_of_scope - files.keys():
        files[path] = ChangedFile(path, _reversed(task.accepted[path]), out_of_scope=True)
    for path, change in _taken_back(gate, approved).items():
        files.setdefault(path, ChangedFile(path, change, new_part=change))
    return compared(tree, list(files.values()))


def since_sent_back(gate: Gate) -> list[ChangedFile]:
    submission = last_sent_back(gate.task, gate.name)[0]
    if submission is None or not gate.judges_code:
        return []
    seen = gate.task.files(submission)
    changes = _taken_back(gate, seen)
    for path, change in gate.work.changes.files.items():
        then = seen[path]["after"] if path in seen else change["before"]
        if then != change["after"]:
            changes[path] = {"before": then, "after": change["after"]}
    return compared(gate.work.tree, [ChangedFile(path, change) for path, change in changes.items()])


def compared(tree: Tree, files: Sequence[ChangedFile]) -> list[ChangedFile]:
    """With git's line counts, and one entry for the two names of a renamed file."""
    by_path = {file.path: file for file in files}
    counts = diffs.compare(tree, {file.path: file.to_approve for file in files if not file.approved})
    counts |= diffs.compare(tree, {file.path: file.change for file in files if file.approved})
    result = []
    for path in sorted(counts):
        file = by_path[path]._replace(**counts[path]._asdict())
        if file.renamed_from:
            old = by_path[file.renamed_from]
            out_of_scope = file.out_of_scope or old.out_of_scope
            file = file._replace(renamed_content=old.to_approve["before"], out_of_scope=out_of_scope)
        result.append(file)
    return result


def _stored_files(task: Task) -> list[ChangedFile]:
    out_of_scope = {path for approval in task.chain for path in approval.get("out_of_scope", [])}
    return [ChangedFile(path, change, path in out_of_scope, True) for path, change in task.last_known.items()]


def last_sent_back(task: Task, phase: str) -> tuple[Drafted | None, Rejected | None]:
    """The last submission that was sent back since this gate was passed, and its rejection."""
    found: tuple[Drafted | None, Rejected | None] = (None, None)
    submission = None
    for event in task.events:
        if event["kind"] == "other" or event["phase"] != phase:
            continue
        if event["kind"] == "drafted":
            submission = event
        elif event["kind"] == "rejected":
            found = (submission, event)
        elif event["kind"] in ("approved", "passed"):
            found = (None, None)
    return found


def _approved_by_a_person(task: Task) -> Files:
    approved: Files = {}
    for approval in task.chain:
        if approval["kind"] == "approved" and "carried" in approval:  # it showed only what was out of scope
            files = task.files(approval)
            approved |= {path: files[path] for path in approval.get("out_of_scope", []) if path in files}
        elif approval["kind"] == "approved":
            approved = dict(task.files(approval))
    return approved


def _taken_back(gate: Gate, seen: Files) -> Files:
    """The changes that a person saw, and whose files are again as they were before the task."""
    gone = seen.keys() - gate.work.changes.files.keys()
    return {p: _reversed(seen[p]) for p in gone if gate.work.tree.files.get(p) == seen[p]["before"]}


def _reversed(change: Change) -> Change:
    """An approved change that was undone is itself a change."""
    return {"before": change["after"], "after": change["before"]}
