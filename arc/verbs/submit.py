"""`submit`: bring a phase to its gate."""

from arc.gate import passing
from arc.gate.gate import Gate
from arc.gate.notes import cannot_start
from arc.model.text import checked_reason
from arc.storage.editing import editing
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, end_with_next, plan_in_force, view, view_of


def submit(store: Store, name: str | None, client: str | None, blocked: str | None = None) -> TaskView:
    blocked = None if blocked is None else checked_reason(blocked)
    with editing(store, choose(store, name).id) as task:
        gate = Gate.inspect(store, task)
        if gate.judges_code and gate.standing.waits_for and task.plan:
            plan_in_force(store, task, client)
        is_blocked = blocked is not None or (
            task.submission is not None and gate.standing.status == "waiting"
        )
        if (error := gate.refusal()) and (gate.reading.error or not is_blocked):
            raise error
        if gate.standing.status != "waiting":
            _bring(gate, blocked if error else None)
    # A task that waits is as it was a moment ago, so that look at the work tree will do.
    shown = view_of(store, task, gate.code, client) if task.submission else view(store, task, client)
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
    gate.task.record(drafted)
    gate.code.keep_snapshot()
    if not waits:
        passing.enter(gate.store, gate.task, passing.passed(gate))
