"""Lets one process at a time run a task's checks, and tells the others what it is running."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from arc.checks import locks
from arc.checks.cancelling import raise_if_cancelled
from arc.model.errors import ArcError
from arc.storage.store import LOCAL, Store, dump

if TYPE_CHECKING:
    from threading import Event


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

    with locks.held(store, _lock_path(task_id), lambda: raise_if_cancelled(cancelled)):
        job.tell(None)  # a killed run leaves its command behind
        try:
            yield job
        finally:
            with suppress(OSError):
                os.remove(store.locate_own(_command_path(task_id)))


def running(store: Store, task_id: str) -> str | None:
    """The command that is running for this task now."""
    command = store.read_own(_command_path(task_id)).get("command")
    if not isinstance(command, str):
        return None
    with suppress(ArcError), locks.tried(store, _lock_path(task_id), shared=True) as free:
        if not free:
            return command
    return None


def _lock_path(task_id: str) -> str:
    return f"{LOCAL}/jobs/{task_id}.lock"


def _command_path(task_id: str) -> str:
    return f"{LOCAL}/jobs/{task_id}.json"
