"""The commands that only a person may run."""

import os
import sys
from typing import Annotated

import typer

from arc.cli import output, task_lines
from arc.cli.arguments import TaskArgument, TaskOption, either, project_store
from arc.clients import people
from arc.model.errors import ArcError
from arc.model.events import Channel
from arc.storage.store import Store


def register(app: typer.Typer) -> None:
    for command in (approve, reject, drop, pause):
        app.command(rich_help_panel="A person")(command)


def approve(
    name: TaskArgument = None,
    task: TaskOption = None,
    through: Annotated[
        str | None,
        typer.Option(metavar="PHASE", help="Let the later gates up to PHASE pass without waiting."),
    ] = None,
    waive: Annotated[
        str | None, typer.Option(metavar="WHY", help="Pass the gate though its requirements are not met.")
    ] = None,
    digest: Annotated[str | None, typer.Option(hidden=True)] = None,  # hidden, because models read --help
) -> None:
    """Show what is at the gate, then ask.

    Example: arc approve --through docs
    """
    from arc.cli import prompt
    from arc.verbs import decisions

    store, name = project_store(), either(name, task)
    _refuse_agents("approve")
    channel: Channel = "terminal" if digest is None else "script"
    if digest is None:
        if not (people.is_terminal(sys.stdin) and people.is_terminal(prompt.screen())):
            raise _no_terminal("approve")
        gate = decisions.at_gate(store, name, waiving=waive is not None)
        through = prompt.ask_to_approve(gate, waive, through)
        name, digest = gate.task.id, gate.digest
    elif not decisions.scripts_may_decide(store):
        message = "Scripts may not approve in this project."
        raise ArcError("script_approvals_off", message, "Run `arc approve` in a terminal.")
    approved = decisions.approve(store, name, channel=channel, digest=digest, waiver=waive, through=through)
    output.reply(approved, task_lines.task)


def reject(
    reason: Annotated[
        str, typer.Option("-m", "--message", metavar="WHY", help="What the agent should change.")
    ],
    name: TaskArgument = None,
    task: TaskOption = None,
) -> None:
    """Send what is at the gate back to the agent.

    Example: arc reject -m "Keep the old endpoint working"
    """
    from arc.verbs import decisions

    store = project_store()
    channel = persons_channel(store, "reject")
    output.reply(decisions.reject(store, either(name, task), reason, channel=channel), task_lines.task)


def drop(
    name: TaskArgument = None,
    task: TaskOption = None,
    reason: Annotated[
        str | None, typer.Option("-m", "--message", metavar="WHY", help="Kept in the log.")
    ] = None,
) -> None:
    """Abandon a task for good. Its files, and its changes to yours, stay.

    Example: arc drop a1b2 -m "The spike showed that the API is too slow"
    """
    from arc.cli import prompt
    from arc.verbs import decisions
    from arc.verbs.choose import choose

    store, name = project_store(), either(name, task)
    channel = persons_channel(store, "drop")
    if name is None and channel == "terminal":
        name = prompt.ask_to_drop(choose(store, None))
    output.reply(decisions.drop(store, name, channel=channel, reason=reason), task_lines.task)


def pause() -> None:
    """Work without Arc for a while: set down every task of this checkout.

    Example: arc pause
    """
    from arc.verbs import decisions

    store = project_store()
    persons_channel(store, "pause")
    said = "Paused: Arc guards no edit here. `arc resume` takes a task up again."
    output.reply({"paused": decisions.pause(store)}, lambda _: [said])


def persons_channel(store: Store, verb: str) -> Channel:
    from arc.verbs import decisions

    _refuse_agents(verb)
    if people.is_terminal(sys.stdin):
        return "terminal"
    if decisions.scripts_may_decide(store):
        return "script"
    raise _no_terminal(verb)


def _refuse_agents(verb: str) -> None:
    if client := people.agent_in(os.environ):
        message = (
            f"Only a person can {verb}, and this shell is an agent's: {people.agent_mark(os.environ)} is set."
        )
        raise ArcError("person_only", message, people.way_to_run(verb, client))


def _no_terminal(verb: str) -> ArcError:
    return ArcError("person_only", f"Only a person can {verb}, at a terminal.", people.way_to_run(verb, None))
