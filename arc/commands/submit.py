"""`submit`: bring a phase to its gate."""

from typing import Annotated

import typer

from arc.commands import caller, project_store, reply
from arc.commands.arguments import TaskArgument, TaskOption, either
from arc.commands.view import TaskView, choose_task, end_with_next, plan_in_force, task_lines, view, view_of
from arc.gate import Gate, artifacts, passing
from arc.gate.notes import cannot_start
from arc.rules.text import checked_reason
from arc.store import Store
from arc.store.editing import editing


def submit(store: Store, name: str | None, client: str | None, blocked: str | None = None) -> TaskView:
    blocked = None if blocked is None else checked_reason(blocked)
    with editing(store, choose_task(store, name).id) as task:
        gate = Gate.inspect(store, task)
        if gate.judges_code and gate.standing.waits_for and task.plan:
            plan_in_force(store, task, client)
        is_blocked = blocked is not None or (
            task.submission is not None and gate.standing.status == "waiting"
        )
        if (error := gate.refusal()) and (gate.reading.error or not is_blocked):
            raise error
        if gate.standing.status != "waiting":
            if gate.phase.get("review"):
                artifacts.withdraw_unwritten(store, task)
                gate = Gate.inspect(store, task, gate.work)
            _bring(gate, blocked if error else None)
    # A task that waits is as it was a moment ago, so that look at the work tree will do.
    shown = view_of(store, task, gate.work, client) if task.submission else view(store, task, client)
    if gate.reading.plan and (notes := list(cannot_start(gate, gate.reading.plan))):
        shown["notes"] = [*shown.get("notes", []), *notes]
    return end_with_next(shown)


def _bring(gate: Gate, blocked: str | None) -> None:
    waits = blocked or passing.needs_person(gate)
    drafted = passing.drafted(gate)
    if blocked:
        drafted["blocked"] = blocked
    if waits and gate.task.grant and gate.concerns.present:
        drafted["concerns"] = gate.concerns.present
    gate.task.append(drafted)
    gate.work.keep_snapshot()
    if not waits:
        passing.enter(gate.store, gate.task, passing.passed(gate))


def command(
    name: TaskArgument = None,
    task: TaskOption = None,
    blocked: Annotated[
        str | None, typer.Option(metavar="WHY", help="Wait at the gate though a requirement is unmet.")
    ] = None,
) -> None:
    """Check the phase's requirements, then wait at its gate.

    Example: arc submit
    """
    reply(submit(project_store(), either(name, task), caller(), blocked), task_lines)
