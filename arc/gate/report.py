"""Builds the gate report: from the work tree for an open task, and from the record for a closed one."""

import os
from collections.abc import Iterator, Sequence

from arc.changes import diffs
from arc.changes.tree import Tree
from arc.formats.markdown import Artifact, has_text
from arc.gate.files import changed_files, compared, last_sent_back, recorded_files, since_sent_back
from arc.gate.gate import Gate
from arc.gate.notes import notes_at
from arc.model.amendment import step_digest
from arc.model.concerns import concerns_recorded
from arc.model.errors import ArcError
from arc.model.evidence import Evidence, checks_of, evidence_recorded, review_approved
from arc.model.plan import Plan
from arc.model.records import PLAN, Rules
from arc.model.report import Decision, Document, Quote, Report, Undone
from arc.model.scope import Scope
from arc.model.task import Task
from arc.model.test_first import seen_to_fail
from arc.storage import tasks
from arc.storage.store import Store

_TO_DECIDE = ("Decide", "Risks", "Changes")


def of_task(store: Store, task: Task) -> Report:
    obstacle = None
    if not task.closed:
        try:
            return at_gate(Gate.inspect(store, task))
        except ArcError as error:  # a merge in progress or a missing plan hides nothing else
            obstacle = error.message
    recorded = from_the_record(store, task)
    return recorded._replace(files=compared(Tree(store.root), recorded.files), obstacle=obstacle)


def at_gate(gate: Gate) -> Report:
    task, refusal = gate.task, gate.refusal()
    plan = gate.reading.plan if gate.name == PLAN else task.plan
    documents = [document for document in _documents(gate.store, task) if document.phase != gate.name]
    if gate.reading.text is not None:  # the very text that the digest names
        documents.append(_with_earlier_versions(gate, gate.reading.text))
    known = {evidence.check.command: evidence for evidence in gate.evidence}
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
        quote=None if gate.has_review else _quote(gate.reading.text, [*_TO_DECIDE, *gate.phase["sections"]]),
        findings=_findings(task, documents) if gate.review else None,
        plan=plan,
        writable=_writable(gate.store, task, plan, gate.rules),
        promises=gate.promises,
        files=changed_files(gate),
        evidence=[known.get(c.command, Evidence(c, "not run"))._replace(check=c) for c in checks],
        seen_to_fail=seen_to_fail(task, gate.code),
        review=gate.review,
        trials=gate.trials or [],
        covers_code=gate.judges_code,
        undone=_undone(gate),
        sent_back=last_sent_back(task, gate.name)[1],
        since_sent_back=since_sent_back(gate),
        decision=Decision(gate.digest, gate.worth_granting) if can_decide else None,
    )


def from_the_record(store: Store, task: Task) -> Report:
    documents, (review, trials) = list(_documents(store, task)), review_approved(task)
    return Report(
        task=task,
        standing=tasks.glance(store, task),
        concerns=concerns_recorded(task),
        notes=[],
        unmet=[],
        documents=documents,
        why=_why(task, documents),
        quote=None,
        findings=_findings(task, documents) if review else None,
        plan=task.plan,
        writable=_writable(store, task, task.plan, task.rules),
        promises=task.promises,
        files=recorded_files(task),
        evidence=evidence_recorded(task),
        seen_to_fail=seen_to_fail(task, None),
        review=review,
        trials=trials or [],
    )


def diff_at(gate: Gate, report: Report) -> str:
    """Git's diff of what is to be approved here."""
    files = [file for file in report.files if file.out_of_scope or (gate.judges_code and not file.approved)]
    changes = {file.path: file.to_approve for file in files}
    changes |= {f.renamed_from: {"before": f.renamed_content, "after": None} for f in files if f.renamed_from}
    return diffs.unified(gate.code.tree, changes)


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


def _why(task: Task, documents: Sequence[Document]) -> str:
    text = next((document.text for document in documents if document.phase == PLAN), None)
    quote = _quote(text, ["Context", *task.phases[PLAN]["sections"]])
    return quote.text if quote else ""


def _findings(task: Task, documents: Sequence[Document]) -> Quote | None:
    for document in reversed(documents):
        phase = task.phases.get(document.phase)
        if phase and "verdicts" in phase["requires"]:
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
