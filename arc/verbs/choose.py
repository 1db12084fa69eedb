"""Which task a command means."""

from arc.changes.code import standing_now
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.task import Task
from arc.model.text import some
from arc.storage import rescue, taken
from arc.storage.index import list_tasks
from arc.storage.store import Store
from arc.storage.tasks import named, taken_up, waits_for
from arc.storage.worktrees import project_around


def choose(store: Store, name: str | None, *, waiting: bool = False) -> Task:
    """The named task; else the only one that could be meant, preferring those `waiting` if asked to."""
    rescue.require_whole(store, name)
    if name is not None:
        return named(store, name)
    tasks = list(taken_up(store))
    # With its plan approved, a queued task has nothing to do until its turn.
    tasks = [task for task in tasks if not (task.plan and waits_for(store, task))] or tasks
    here = [(task.id, task.state["title"]) for task in tasks]
    if len(here) == 1 and not waiting and len(taken.read(store).ids) == 1:
        return named(store, here[0][0])

    rows, problems = list_tasks(store)
    for task_id in taken.read(store).ids:
        if task_id in problems:
            raise problems[task_id]
    open_rows = [row for row in rows if row["status"] not in ("done", "dropped")]
    at_gate = [(row["id"], row["title"]) for row in open_rows if waiting and row["status"] == "waiting"]
    if 1 < len(at_gate) <= limits.TAKEN_TASKS:  # a row does not know that the code has changed since
        at_gate = [
            c for c in at_gate if standing_now(store, named(store, c[0])).status == "waiting"
        ] or at_gate
    candidates = at_gate or here or [(row["id"], row["title"]) for row in open_rows]
    if len(candidates) == 1:
        return named(store, candidates[0][0])
    if candidates:
        listed = some([f"{id} ({title[:40]})" for id, title in candidates], 10)
        raise ArcError(
            "ambiguous_task", f"Several tasks could be meant: {listed}.", "Name the task by its id."
        )
    if problems:
        raise next(iter(problems.values()))
    if (around := project_around(store)) and (ids := taken.read(around).ids):
        raise ArcError(
            "no_task", "No task is taken up in this worktree.", f"`resume {ids[0]}` carries it on here."
        )
    raise ArcError(
        "no_task", "There is no open task.", "Start one with /arc:plan, /arc:do or `arc new TITLE`."
    )
