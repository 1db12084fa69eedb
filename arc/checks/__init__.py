"""Running checks. One process at a time runs them in a checkout, and tells the others what it is running.

`status` and the hook load this file, so all that is heavy is imported only once something runs.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from arc.rules.errors import ArcError
from arc.store import LOCAL, Store, dump

if TYPE_CHECKING:
    from threading import Event

JOURNAL = f"{LOCAL}/break.json"
"""What is in place of the true files now."""
WATCHED = f"{LOCAL}/break-left.json"
"""What was in place, and is not known to be gone from the work tree and from git."""
INSIDE_A_CHECK = "ARC_CHECKING"
"""In a check's environment: the folder that it runs in."""
_LOCK = f"{LOCAL}/checks.lock"
_RUNNING = f"{LOCAL}/running.json"


class Job:
    def __init__(self, store: Store, task_id: str | None) -> None:
        self._store = store
        self._task_id = task_id

    def tell(self, command: str | None) -> None:
        self._store.cache(_RUNNING, dump({"task": self._task_id, "command": command}))


@contextmanager
def exclusive(store: Store, task_id: str | None = None, cancelled: "Event | None" = None) -> Iterator[Job]:
    """Every run of checks holds this, so that none runs on another's break. It waits for its turn."""
    is_held_for_us = os.environ.get(INSIDE_A_CHECK) == store.root  # as when a check is `arc promises --run`
    with nullcontext() if is_held_for_us else store.lock(_LOCK, lambda: raise_if_cancelled(cancelled)):
        job = Job(store, task_id)
        job.tell(None)  # a killed run leaves its command behind
        try:
            recover(store)
            yield job
        finally:
            store.discard(_RUNNING)


def running_check(store: Store, task_id: str) -> str | None:
    """The command that is running for this task now."""
    running = store.read_own(_RUNNING)
    command = running.get("command")
    if running.get("task") != task_id or not isinstance(command, str):
        return None
    with suppress(ArcError), store.lock_if_free(_LOCK) as was_killed:
        if not was_killed:
            return command
        store.discard(_RUNNING)
    return None


def break_in_place(store: Store) -> bool:
    """A file may hold a break or an old test now, so the work tree is not the task's work."""
    return os.path.lexists(os.path.join(store.root, JOURNAL))


def recover(store: Store) -> list[str]:
    """Every command starts with this. It takes out what a killed run left, and returns what the user must be told."""
    if not break_in_place(store) and not os.path.lexists(os.path.join(store.root, WATCHED)):
        return []
    from arc.checks import breaks

    return breaks.recover(store)


def raise_if_cancelled(cancelled: "Event | None") -> None:
    if cancelled is not None and cancelled.is_set():
        raise ArcError("cancelled", "The checks were cancelled.", "Run `arc verify` to start them again.")
