"""`drop`: a person abandons a task."""

from contextlib import suppress
from typing import Annotated

import typer

from arc.changes.git import git_user
from arc.changes.work import Work
from arc.commands import project_store, reply, say
from arc.commands.arguments import (
    YES,
    TaskArgument,
    TaskOption,
    ask,
    either,
    persons_channel,
    screen,
)
from arc.commands.view import TaskView, choose_task, home_of, task_lines, view
from arc.rules.errors import ArcError
from arc.rules.shapes import Channel, Dropped
from arc.rules.task import Task
from arc.rules.text import checked_reason
from arc.store import Store
from arc.store.editing import editing, stamp


def command(
    name: TaskArgument = None,
    task: TaskOption = None,
    reason: Annotated[
        str | None, typer.Option("-m", "--message", metavar="WHY", help="Kept in the log.")
    ] = None,
) -> None:
    """Abandon a task for good. Its files, and its changes to yours, stay.

    Example: arc drop a1b2 -m "The spike showed that the API is too slow"
    """
    store, name = project_store(), either(name, task)
    channel = persons_channel(store, "drop")
    store = store if name is None else home_of(store, name)
    if name is None and channel == "terminal":
        name = ask_to_drop(choose_task(store, None))
    reply(drop(store, name, channel=channel, reason=reason), lambda shown: task_lines(shown, store))


def drop(
    store: Store, name: str | None, *, channel: Channel, reason: str | None = None, client: str | None = None
) -> TaskView:
    with editing(store, choose_task(store, name).id) as task:
        dropped: Dropped = {
            "kind": "dropped",
            **stamp(task, "dropped"),
            "by": git_user(store.root),
            "channel": channel,
        }
        if reason is not None:
            dropped["reason"] = checked_reason(reason)
        with suppress(ArcError):  # nothing may keep a person from dropping a task
            dropped["carried"] = task.store_files(Work(store, task).changes.files)
        task.append(dropped)
    return view(store, task, client)


def ask_to_drop(task: Task) -> str:
    say([[("accent", task.id), "  ", ("title", task.state["title"])]], screen())
    if ask("Drop this task for good? [y/N]").lower() not in YES:
        raise ArcError("declined", "Not dropped. Nothing changed.", "To drop another task, give its id.")
    return task.id
