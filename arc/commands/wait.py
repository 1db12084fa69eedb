"""`wait`: return once a task no longer waits for a person. The clients' wake-ups are built on it."""

import time
from collections.abc import Callable
from contextlib import suppress

from arc.changes.work import standing_now
from arc.commands import caller, project_store, reply
from arc.commands.arguments import TaskArgument, TaskOption, either
from arc.commands.view import TaskView, choose_task, task_lines, view
from arc.rules.errors import ArcError
from arc.store import Store, tasks

_POLL_SECONDS = 0.5
_POLLS_TO_A_LOOK = 60  # only git can tell that the code has changed since it was submitted


def command(name: TaskArgument = None, task: TaskOption = None) -> None:
    """Wait until the task no longer waits for a person.

    Example: arc wait a1b2
    """
    reply(wait(project_store(), either(name, task), caller()), task_lines)


def wait(
    store: Store, name: str | None, client: str | None, alive: Callable[[], bool] = lambda: True
) -> TaskView:
    """It also returns when `alive` is false, with the task still waiting."""
    task, polls = choose_task(store, name, waiting=True), 0
    while (tasks.glance if polls % _POLLS_TO_A_LOOK else standing_now)(
        store, task
    ).status == "waiting" and alive():
        time.sleep(_POLL_SECONDS)
        polls += 1
        with suppress(ArcError):  # it may be on another branch for a while
            task = tasks.named(store, task.id)
    return view(store, task, client)
