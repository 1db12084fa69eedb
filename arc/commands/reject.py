"""`reject`: a person sends the work back."""

from collections.abc import Sequence
from typing import Annotated

import typer

from arc.changes.git import git_user
from arc.commands import project_store, reply
from arc.commands.approve import as_seen
from arc.commands.arguments import TaskArgument, TaskOption, either, persons_channel
from arc.commands.view import TaskView, choose, task_lines, view
from arc.rules.errors import ArcError
from arc.rules.shapes import Channel, Comment, Rejected
from arc.rules.text import checked_reason
from arc.store import Store, tasks
from arc.store.editing import editing, stamp


def command(
    reason: Annotated[
        str, typer.Option("-m", "--message", metavar="WHY", help="What the agent should change.")
    ],
    name: TaskArgument = None,
    task: TaskOption = None,
) -> None:
    """Send what is at the gate back to the agent.

    Example: arc reject -m "Keep the old endpoint working"
    """

    store = project_store()
    channel = persons_channel(store, "reject")
    reply(reject(store, either(name, task), reason, channel=channel), task_lines)


def reject(
    store: Store,
    name: str | None,
    reason: str,
    *,
    channel: Channel,
    comments: Sequence[Comment] = (),
    digest: str | None = None,
    client: str | None = None,
) -> TaskView:
    checked_reason(" ".join([reason, *(comment["text"] for comment in comments)]))
    with editing(store, choose(store, name, waiting=True).id) as task:
        if digest is not None:
            as_seen(store, task.id, digest)
        standing = tasks.glance(store, task)
        if standing.status != "waiting":
            hint = "Tell the agent what to change, or go back with `arc reopen PHASE`."
            raise ArcError("not_waiting", f"Task {task.id} is not at a gate.", hint)
        rejected: Rejected = {
            "kind": "rejected",
            **stamp(task, "rejected", standing.gate["name"]),
            "by": git_user(store.root),
            "channel": channel,
            "reason": reason.strip(),
        }
        if comments:
            rejected["comments"] = list(comments)
        task.append(rejected)
    return view(store, task, client)
