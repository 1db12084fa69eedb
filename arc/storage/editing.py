"""Changing a task: under the lock, with the index brought up to date afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from arc.model.errors import ArcError
from arc.model.records import Event
from arc.model.task import Task
from arc.storage import taken
from arc.storage.index import list_tasks
from arc.storage.store import Store, state_path
from arc.storage.tasks import read, require_open


def new_event(name: str, phase: str) -> Event:
    return {"event": name, "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"), "phase": phase}


@contextmanager
def editing(store: Store, task_id: str) -> Iterator[Task]:
    """An open task, read under the lock and saved if the block ends well."""
    with store.lock():
        task = read(store, task_id)
        if task is None:
            raise ArcError(
                "no_such_task", f"{state_path(task_id)} is gone.", "`arc status` lists the open tasks."
            )
        phase = require_open(task).state["phase"]
        yield task
        store.write_state(task.state, closing=task.closed)
        if task.closed:
            with suppress(ArcError):  # a closed task counts for nothing there anyway
                held = taken.read(store)
                taken.write(store, held._replace(ids=[id for id in held.ids if id != task.id]))
    if task.closed or task.state["phase"] != phase:
        list_tasks(store)


def take_up(store: Store, task_id: str) -> None:
    """Call it under the lock."""
    others = [id for id in taken.read(store).ids if id != task_id]
    taken.write(store, taken.Taken([task_id, *others]))
