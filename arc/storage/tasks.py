"""Reading tasks. Readers take no lock."""

from collections.abc import Iterator
from contextlib import suppress

from arc.model.errors import ArcError
from arc.model.standing import Standing, standing_of
from arc.model.task import Task
from arc.model.text import some
from arc.storage import taken
from arc.storage.store import Store, is_task_id


def read(store: Store, task_id: str) -> Task | None:
    state = store.read_state(task_id)
    return None if state is None else Task(state)


def glance(store: Store, task: Task) -> Standing:
    """Where a task stands, as far as its own files tell."""
    return standing_of(task, {} if task.closed else store.artifact_digests(task.state))


def taken_up(store: Store) -> Iterator[Task]:
    """The open tasks taken up here, the latest first. One that is not on this branch is passed over."""
    for task_id in taken.read(store).ids:
        with suppress(ArcError):  # `status` names it
            if (task := read(store, task_id)) and not task.closed:
                yield task


def named(store: Store, name: str) -> Task:
    name = name.strip()
    if is_task_id(name) and (task := read(store, name.lower())):
        return task
    matches = [id for id in store.task_ids() if name and id.lower().startswith(name.lower())]
    if len(matches) > 1 and name not in matches:
        raise ArcError("ambiguous_task", f"`{name}` could be {some(matches)}.", "Give more of the id.")
    if not matches or not (task := read(store, name if name in matches else matches[0])):
        raise ArcError(
            "no_such_task", f"No task's id starts with `{name}`.", "`arc status` lists the open tasks."
        )
    return task


def require_open(task: Task) -> Task:
    if task.closed:
        message = f"Task {task.id} is {'dropped' if task.dropped else 'done'}."
        raise ArcError("closed", message, "Start a new task for further work.")
    return task
