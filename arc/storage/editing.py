"""Changing a task: under the lock, with the index brought up to date afterwards."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from arc.model.errors import ArcError
from arc.model.events import Stamp
from arc.model.task import Task
from arc.storage import config, rescue, taken
from arc.storage.index import list_tasks
from arc.storage.store import Store, state_path
from arc.storage.tasks import read, require_open
from arc.storage.worktrees import project_around


def stamp(task: Task, deed: str, phase: str | None = None) -> Stamp:
    """What every event has. Given a `phase`, the event is named after it."""
    return {
        "event": f"{phase} {deed}" if phase else deed,
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "phase": phase or task.phase["name"],
        "after": task.latest,
    }


@contextmanager
def editing(store: Store, task_id: str) -> Iterator[Task]:
    """An open task, read under the lock and saved if the block ends well."""
    with store.lock():
        if task_id in taken.read(store).ids and (loss := rescue.loss_of(store, task_id)):
            raise loss.error
        task = read(store, task_id)
        if task is None:
            raise ArcError(
                "no_such_task", f"{state_path(task_id)} is gone.", "`arc status` lists the open tasks."
            )
        phase = require_open(task).state["phase"]
        yield task
        store.write_state(task.state, closing=task.closed)
        rescue.keep(store, task)
        if task.closed:
            with suppress(ArcError):  # a closed task counts for nothing there anyway
                here = taken.read(store)
                taken.write(store, here._replace(ids=[id for id in here.ids if id != task.id]))
    if task.closed or task.state["phase"] != phase:
        list_tasks(store)


def take_up(store: Store, task_id: str) -> None:
    """Call it under the lock."""
    others = [id for id in taken.read(store).ids if id != task_id]
    taken.write(store, taken.Taken([task_id, *others]))


def set_down(store: Store) -> list[str]:
    """Every task of this checkout, even one that is lost or cannot be read. Returns their ids."""
    if not os.path.isdir(os.path.join(store.root, ".arc")):
        ids = taken.read(store).ids
        # Someone who removed .arc/ does not get it back, unless only a file in it can free this checkout.
        taken.forget(store)
        if not store.exists and not _is_bound_anyway(store):
            return ids
    with store.lock():
        ids = taken.read(store).ids
        taken.write(store, taken.Taken([], paused=True))
    list_tasks(store)
    return ids


def _is_bound_anyway(store: Store) -> bool:
    around = project_around(store)
    try:
        return (around is not None and around.exists) or config.requires_task(store)
    except ArcError:
        return True
