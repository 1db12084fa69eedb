"""`reject`: a person sends the work back."""

from collections.abc import Sequence
from typing import Annotated

import typer

from arc.changes.git import git_user
from arc.commands import project_store, reply
from arc.commands.approve import as_seen, decided_lines
from arc.commands.arguments import TaskArgument, TaskOption, either, persons_channel
from arc.commands.reopen import go_back
from arc.commands.view import TaskView, choose_task, home_of, view
from arc.rules.shapes import PLAN, Channel, Comment, Rejected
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
    """Send what is at the gate back to the agent. In mid-phase, stop the work and go back to the plan.

    Example: arc reject -m "Keep the old endpoint working"
    """
    store, name = project_store(), either(name, task)
    channel = persons_channel(store, "reject")
    store = home_of(store, name, or_working_here=True)
    reply(reject(store, name, reason, channel=channel), lambda shown: decided_lines(shown, store))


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
    with editing(store, choose_task(store, name, waiting=True).id) as task:
        if digest is not None:
            as_seen(store, task.id, digest)
        standing = tasks.glance(store, task)
        phase = standing.gate["name"]
        # In mid-phase the work stops, and the plan is open again.
        if standing.status != "waiting" and task.plan:
            phase = PLAN
            go_back(store, task, PLAN, None)
        rejected: Rejected = {
            "kind": "rejected",
            **stamp(task, "rejected", phase),
            "by": git_user(store.root),
            "channel": channel,
            "reason": reason.strip(),
        }
        if comments:
            rejected["comments"] = list(comments)
        task.append(rejected)
    return view(store, task, client)
