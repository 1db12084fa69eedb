"""`step`: mark steps done."""

from collections.abc import Sequence

from arc.commands import caller, project_store, reply
from arc.commands.view import TaskView, choose_task, plan_in_force, task_lines, view
from arc.rules.errors import ArcError
from arc.rules.task import step_digest
from arc.rules.text import folded, some
from arc.store import Store
from arc.store.editing import editing, stamp


def step(store: Store, name: str | None, steps: Sequence[str], client: str | None) -> TaskView:
    with editing(store, choose_task(store, name).id) as task:
        known = {folded(step["id"]): step for step in plan_in_force(store, task, client)["steps"]}
        asked = [word for text in steps for word in text.replace(",", " ").split()]
        unknown = [word for word in asked if folded(word) not in known]
        if unknown or not asked:
            message = f"The approved plan has no step {some(unknown)}." if unknown else "No step was named."
            raise ArcError(
                "unknown_step", message, f"Its steps: {some([s['id'] for s in known.values()], 20)}."
            )
        chosen, done = [known[folded(word)] for word in asked], task.done_steps
        if marked := {step["id"]: step_digest(step) for step in chosen if step["id"] not in done}:
            task.append({"kind": "done", **stamp(task, "steps done"), "steps": marked})
    return view(store, task, client)


def print_step(steps: Sequence[str], task: str | None) -> None:
    reply(step(project_store(), task, steps, caller()), task_lines)
