"""Changing a task: under the lock, with the index brought up to date afterwards."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from arc.rules.errors import ArcError
from arc.rules.shapes import Stamp
from arc.rules.task import Task
from arc.rules.text import printable
from arc.store import Store, rescue, tasks
from arc.store.git import ask_git
from arc.store.index import list_tasks
from arc.store.settings import requires_task
from arc.store.state import state_path
from arc.store.tasks import project_around, read, require_open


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
        loss = rescue.loss_of(store, task_id)
        if loss and (loss.task.closed or task_id in tasks.read_taken(store).ids):
            raise loss.error
        task = read(store, task_id)
        if task is None:
            raise ArcError(
                "no_such_task", f"{state_path(task_id)} is gone.", "`arc status` lists the open tasks."
            )
        phase, submission = require_open(task).state["phase"], task.submission
        yield task
        store.write_state(task.state, closing=task.closed)
        rescue.keep(store, task)
        if task.closed:
            with suppress(ArcError):  # a closed task counts for nothing there anyway
                here = tasks.read_taken(store)
                tasks.write_taken(store, here._replace(ids=[id for id in here.ids if id != task.id]))
    if task.closed or task.state["phase"] != phase:
        list_tasks(store)
    name = f"{task.state['title']} ({task.id})"
    if task.submission and task.submission is not submission and not task.closed:
        notify(store, f"{name} waits for you at the {task.submission['phase']} gate.")
    elif task.closed and task.events[-1]["kind"] == "passed":
        notify(store, f"{name} is done.")


def notify(store: Store, message: str) -> None:
    """Starts the person's own command, and does not wait for it. No file in a repository can name one."""
    import subprocess

    setting = ask_git(store.root, "config", "--global", "--includes", "--get", "arc.notify")
    if command := os.fsdecode(setting).strip():
        line = printable(" ".join(f"Arc, {os.path.basename(store.root)}: {message}".split()))
        nothing = subprocess.DEVNULL
        with suppress(OSError):
            subprocess.Popen(
                command,
                shell=True,
                cwd=os.path.expanduser("~"),
                env=os.environ | {"ARC_MESSAGE": line},
                stdin=nothing,
                stdout=nothing,
                stderr=nothing,
                start_new_session=True,
            )


def take_up(store: Store, task_id: str) -> None:
    """Call it under the lock."""
    others = [id for id in tasks.read_taken(store).ids if id != task_id]
    tasks.write_taken(store, tasks.Taken([task_id, *others]))


def set_down(store: Store) -> list[str]:
    """Every task of this checkout, even one that is lost or cannot be read. Returns their ids."""
    rescue.stop_reporting(store)
    if not os.path.isdir(os.path.join(store.root, ".arc")):
        ids = tasks.read_taken(store).ids
        # Someone who removed .arc/ does not get it back, unless only a file in it can free this checkout.
        tasks.forget_taken(store)
        if not store.exists and not _is_bound_anyway(store):
            return ids
    with store.lock():
        ids = tasks.read_taken(store).ids
        tasks.write_taken(store, tasks.Taken([], paused=True))
    list_tasks(store)
    return ids


def _is_bound_anyway(store: Store) -> bool:
    around = project_around(store)
    try:
        return (around is not None and around.exists) or requires_task(store)
    except ArcError:
        return True
