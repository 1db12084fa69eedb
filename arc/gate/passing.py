"""The events of coming to a gate and of passing it."""

import logging

from arc.changes.git import git_user
from arc.gate import Gate, artifacts, summary
from arc.gate.report import report_from_history
from arc.rules import digest
from arc.rules.errors import ArcError
from arc.rules.shapes import PLAN, Approval, Channel, Contents, Drafted, Said
from arc.rules.task import Task, keep_text, kept_text
from arc.rules.text import printable
from arc.store import Store, tasks
from arc.store.editing import stamp

_log = logging.getLogger(__name__)
_MAY_SEND_IT_BACK = (
    "check_failed",
    "not_met",
    "tests_not_run",
    "test_changed",
    "break_survived",
    "open_finding",
)


def needs_person(gate: Gate) -> bool:
    task = gate.task
    if gate.name == PLAN:
        return not (task.grant and gate.widens)
    granted = task.is_granted(gate.name)
    if granted and gate.phase is not task.last_phase:
        return _only_docs_are_left(gate) and any(
            concern["code"] in _MAY_SEND_IT_BACK and not task.person_saw(concern)
            for concern in gate.concerns.present
        )
    return (gate.phase["gate"] and not granted) or not all(map(task.person_saw, gate.concerns.every))


def _only_docs_are_left(gate: Gate) -> bool:
    """And the person would not be asked before them. Docs for work that is then sent back are written twice."""
    later = [gate.task.phases[name] for name in gate.later_phases]
    writes_code = any({"steps", "code", "tests"} & set(phase["writes"]) for phase in later)
    return not writes_code and gate.task.is_granted(later[-1]["name"])


def drafted(gate: Gate) -> Drafted:
    return {
        "kind": "drafted",
        **stamp(gate.task, "drafted", gate.name),
        "by": git_user(gate.store.root),
        "head": gate.work.head,
        **_contents(gate, accepting=True),
    }


def approved(gate: Gate, channel: Channel, said: Said) -> Approval:
    """A person's approval, still to be signed and recorded."""
    event = _approval(gate, by_person=True)
    event["channel"] = channel
    event.update(said)  # type: ignore[typeddict-item]
    event["id"] = digest.of_approval(gate.task.id, event)
    return event


def passed(gate: Gate) -> Approval:
    """With nobody looking. It accepts no file out of scope, so the next gate lists it again."""
    event, task = _approval(gate, by_person=False), gate.task
    if task.grant and (gate.name == PLAN or task.is_granted(gate.name)):
        event["grant"] = task.grant["id"]
    event["id"] = digest.of_approval(task.id, event)
    return event


def enter(store: Store, task: Task, approval: Approval) -> None:
    """Record an approval, and lay out the phase that it opens."""
    task.append(approval)
    artifacts.lay_out(store, task)
    if task.closed:
        # The state goes first, so that the page never tells of an approval that was not saved.
        store.write_state(task.state, closing=True)
        try:
            write_record(store, task)
        except ArcError as error:
            _log.warning("The task is done, but has no record page. %s", printable(error.message))


def write_record(store: Store, task: Task) -> None:
    store.save(task.record_path, summary.record_page(report_from_history(store, task)))


def _approval(gate: Gate, *, by_person: bool) -> Approval:
    task, work = gate.task, gate.work
    event: Approval = {
        "kind": "approved" if by_person else "passed",
        **stamp(task, "approved" if by_person else "passed", gate.name),
        "id": "",
        "by": git_user(gate.store.root),
        "channel": "submit",
        "previous": task.previous,
        "workflow": task.workflow_digest,
        "digest": gate.digest,
        **_contents(gate, accepting=by_person),
    }
    if concerns := gate.concerns.accepted if by_person else gate.concerns.present:
        event["concerns"] = concerns
    if gate.name == PLAN:
        event["rules"] = gate.rules
    if gate.widens:
        event["widens"] = True
    if gate.reading.plan and task.runs and work.fingerprint != work.fingerprint_under(gate.reading.plan):
        event["same_code"] = [work.fingerprint, work.fingerprint_under(gate.reading.plan)]
    if gate.has_review and gate.review:
        event.update(gate.review)  # type: ignore[typeddict-item]
        event["trials"] = gate.trials or []
    if "failing_check" in gate.phase["requires"]:
        event["tests"] = work.tests
    if gate.judges_code:
        event["results"] = [tasks.without_output(one.result) for one in gate.evidence if one.result]
    else:  # work in progress is not approved here: its own gate will show it
        in_progress = work.changes.files.keys() - {*work.changes.approved, *work.changes.out_of_scope}
        event["carried"] = task.store_files(work.to_store(sorted(in_progress)))
    return event


def _contents(gate: Gate, *, accepting: bool) -> Contents:
    """Making it adds the texts and lists that it names to the task's state."""
    task, changes = gate.task, gate.work.changes
    paths = list(changes.files) if gate.judges_code else [*changes.approved, *changes.out_of_scope]
    if accepting:
        files = gate.work.to_store(paths)
    else:
        files = gate.work.to_store(sorted({*paths} - {*changes.out_of_scope}))
        files |= {path: task.accepted[path] for path in changes.out_of_scope if path in task.accepted}
    contents: Contents = {
        "artifact": gate.reading.digest,
        "files": task.store_files(files),
        "out_of_scope": changes.out_of_scope if accepting else [],
    }
    if gate.reading.text is not None and kept_text(task.state, gate.reading.digest) is None:
        keep_text(task.state, gate.reading.text)
    if gate.reading.plan:
        contents["plan"] = gate.reading.plan
    if gate.reading.plan and gate.promises:
        contents["promises"] = gate.promises
    if gate.reading.plan and gate.inherited[1]:
        contents["promises_left_out"] = gate.inherited[1]
    return contents
