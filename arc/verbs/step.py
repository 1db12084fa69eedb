"""`step`: mark steps done."""

from collections.abc import Sequence

from arc.model.amendment import step_digest
from arc.model.errors import ArcError
from arc.model.text import folded, some
from arc.storage.editing import editing, stamp
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, plan_in_force, view


def step(store: Store, name: str | None, steps: Sequence[str], client: str | None) -> TaskView:
    with editing(store, choose(store, name).id) as task:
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
            task.record({"kind": "done", **stamp(task, "steps done"), "steps": marked})
    return view(store, task, client)
