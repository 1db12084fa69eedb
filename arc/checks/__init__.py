"""Running a task's checks. One process at a time runs them, and tells the others what it is running."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from arc.rules.errors import ArcError
from arc.store import LOCAL, Store, dump, lock_held, lock_tried

if TYPE_CHECKING:
    from threading import Event

JOURNAL = f"{LOCAL}/break.json"


def raise_if_cancelled(cancelled: "Event | None") -> None:
    if cancelled is not None and cancelled.is_set():
        raise ArcError("cancelled", "The checks were cancelled.", "Run `arc verify` to start them again.")


class Job:
    def __init__(self, store: Store, task_id: str) -> None:
        self._store = store
        self._task_id = task_id

    def tell(self, command: str | None) -> None:
        self._store.cache(_command_path(self._task_id), dump({"command": command}))


@contextmanager
def exclusive(store: Store, task_id: str, cancelled: "Event | None" = None) -> Iterator[Job]:
    """Waits while another process or thread runs this task's checks."""
    job = Job(store, task_id)

    with lock_held(store, _lock_path(task_id), lambda: raise_if_cancelled(cancelled)):
        job.tell(None)  # a killed run leaves its command behind
        try:
            yield job
        finally:
            with suppress(OSError):
                os.remove(store.locate_own(_command_path(task_id)))


def running_check(store: Store, task_id: str) -> str | None:
    """The command that is running for this task now."""
    command = store.read_own(_command_path(task_id)).get("command")
    if not isinstance(command, str):
        return None
    with suppress(ArcError), lock_tried(store, _lock_path(task_id), shared=True) as free:
        if not free:
            return command
    return None


def _lock_path(task_id: str) -> str:
    return f"{LOCAL}/jobs/{task_id}.lock"


def _command_path(task_id: str) -> str:
    return f"{LOCAL}/jobs/{task_id}.json"


def break_in_place(store: Store) -> bool:
    """A file may hold a break now, so the work tree is not the task's work."""
    return os.path.lexists(os.path.join(store.root, JOURNAL))
