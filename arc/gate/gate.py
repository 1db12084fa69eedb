"""Coming to a gate, and what stands at it."""

import logging
from typing import NamedTuple

from arc.changes import git
from arc.changes.code import TaskCode
from arc.gate import artifacts, record
from arc.gate.artifacts import Reading
from arc.model import digest, kept
from arc.model.errors import ArcError
from arc.model.records import PLAN, Event, Phase, Rules
from arc.model.requirements import Unmet, present_run, unmet
from arc.model.standing import Standing, gate_digest, judges_code, standing_of
from arc.model.task import Task
from arc.model.text import printable
from arc.storage import tasks
from arc.storage.config import rules_for
from arc.storage.editing import editing, new_event
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, view

_log = logging.getLogger(__name__)


class Gate(NamedTuple):
    """All that a decision is about, read at one moment."""

    task: Task
    standing: Standing
    phase: Phase
    reading: Reading
    rules: Rules
    look: TaskCode
    unmet: list[Unmet]
    digest: str

    def refusal(self) -> ArcError | None:
        """Why this cannot be submitted, with every problem at once."""
        causes = [problem.cause for problem in self.unmet]
        remedies = [problem.remedy for problem in self.unmet]
        if error := self.reading.error:
            return ArcError(
                error.code, "\n".join([*causes, error.message]), " ".join([*remedies, error.hint])
            )
        return ArcError(self.unmet[0].code, " ".join(causes), " ".join(remedies)) if self.unmet else None


def inspect(store: Store, task: Task, client: str | None = None) -> Gate:
    tasks.require_open(task)
    look = TaskCode(store, task)
    if look.tree.git and (unfinished := look.tree.git.unfinished()):
        raise ArcError("git_busy", f"A {unfinished} is in progress.", "Finish or abort it, then try again.")
    standing = tasks.glance(store, task)
    phase = standing.gate
    reading, rules = artifacts.read(store, task, phase), rules_for(store, task)
    # The digest is that of the very bytes which were parsed and will be shown.
    digests = {**standing.artifacts, phase["name"]: reading.digest}
    problems = unmet(task, phase, look) if judges_code(task, phase) else []
    named = gate_digest(task, phase, digests, look, rules)
    return Gate(task, standing_of(task, digests, look), phase, reading, rules, look, problems, named)


def submit(store: Store, name: str | None, client: str | None) -> TaskView:
    with editing(store, choose(store, name).id) as task:
        gate = inspect(store, task, client)
        if error := gate.refusal():
            raise error
        if gate.standing.status != "waiting":
            who, phase = git.user(store.root), gate.phase["name"]
            drafted = {**new_event(f"{phase} drafted", phase), "by": who, "head": gate.look.head}
            if gate.phase["gate"] or gate.look.changes.out_of_scope:
                task.record({**drafted, **_submitted(gate)})  # type: ignore[typeddict-item]
                if gate.reading.text is not None:  # if it is sent back, the next draft is compared with it
                    digest.keep(task.state, gate.reading.text)
            else:
                task.record({**drafted, "artifact": gate.reading.digest})  # type: ignore[typeddict-item]
                enter(store, gate, approval(gate, "passed", who, "submit"))
    return view(store, task, client)


def approval(gate: Gate, verb: str, who: str, channel: str, waiver: str | None = None) -> Event:
    """The record of passing a gate. Making it adds the texts that it names to the task's state."""
    task, phase, changes = gate.task, gate.phase["name"], gate.look.changes
    event: Event = {
        **new_event(f"{phase} {verb}", phase),
        "after": task.latest,
        "by": who,
        "channel": channel,
        "previous": task.previous,
        "workflow": task.workflow_digest,
        "digest": gate.digest,
        **_submitted(gate),
    }
    if gate.reading.text is not None:
        digest.keep(task.state, gate.reading.text)
    if phase == PLAN:
        event["rules"] = gate.rules
    if gate.reading.verdicts is not None:
        event["verdicts"] = gate.reading.verdicts
    if not judges_code(task, gate.phase):
        # Work in progress is not approved here: its own gate will show it.
        event["carried"] = kept.packed(
            task.state, gate.look.for_the_record([p for p in changes.files if p not in event["files"]])
        )
    elif run := present_run(task, gate.look):
        event["results"] = [{**result, "output": ""} for result in run["results"]]
    if "failing_check" in gate.phase["requires"]:
        event["tests"] = gate.look.tests
    if waiver:
        event["waiver"] = waiver
    event["id"] = digest.of_approval(task.id, event)
    return event


def enter(store: Store, gate: Gate, approved: Event) -> None:
    """Record an approval, and lay out the phase that it opens."""
    gate.task.record(approved)
    artifacts.lay_out(store, gate.task)
    if gate.task.closed:
        # The state goes first, so that the page never tells of an approval that was not saved.
        store.write_state(gate.task.state, closing=True)
        try:
            record.write(store, gate.task)
        except ArcError as error:
            _log.warning("The task is done, but has no record page. %s", printable(error.message))


def _submitted(gate: Gate) -> Event:
    changes = gate.look.changes
    paths = (
        list(changes.files)
        if judges_code(gate.task, gate.phase)
        else [*changes.approved, *changes.out_of_scope]
    )
    fields: Event = {  # type: ignore[typeddict-item]
        "artifact": gate.reading.digest,
        "files": kept.packed(gate.task.state, gate.look.for_the_record(paths)),
        "out_of_scope": changes.out_of_scope,
    }
    if gate.reading.plan:
        fields["plan"] = gate.reading.plan
    return fields
