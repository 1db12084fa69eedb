"""The commands that only a person may run."""

import os
import sys
from typing import Annotated

import typer

from arc.cli import output, render
from arc.cli.arguments import TaskArgument, TaskOption, either
from arc.clients import people
from arc.model.errors import ArcError
from arc.storage.store import Store


def register(app: typer.Typer) -> None:
    for command in (approve, reject, drop, pause):
        app.command(rich_help_panel="A person")(command)


def approve(
    name: TaskArgument = None,
    task: TaskOption = None,
    waive: Annotated[
        str | None, typer.Option(metavar="WHY", help="Pass the gate though its requirements are not met.")
    ] = None,
    digest: Annotated[str | None, typer.Option(hidden=True)] = None,  # hidden, because models read --help
) -> None:
    """Show what is at the gate, then ask.

    Example: arc approve --waive "The staging server is down"
    """
    from arc.gate.summary import summary
    from arc.verbs import decisions

    store, name = Store.find("."), either(name, task)
    _refuse_agents("approve")
    if digest is not None:
        if not decisions.scripts_may_decide(store):
            message = "Scripts may not approve in this project."
            raise ArcError("script_approvals_off", message, "Run `arc approve` in a terminal.")
        approved = decisions.approve(store, name, channel="script", digest=digest, waiver=waive)
        return output.reply(approved, render.task)

    screen = sys.stderr if output.Options.json or not sys.stdout.isatty() else sys.stdout
    if not (_has_terminal() and screen.isatty()):
        raise _no_terminal("approve")
    gate = decisions.at_gate(store, name, waiving=waive is not None)
    output.say([*summary(store, gate), ("warn", f"\nWaived: {waive}\n" if waive else "")], screen)
    print(f"Approve {gate.phase['name']}? [y/N] ", end="", file=screen, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        hint = f"To send it back: arc reject {gate.task.id} -m WHY"
        raise ArcError("declined", "Not approved. Nothing changed.", hint)
    approved = decisions.approve(store, gate.task.id, channel="terminal", digest=gate.digest, waiver=waive)
    return output.reply(approved, render.task)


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

    store = Store.find(".")
    channel = persons_channel(store, "reject")
    output.reply(decisions.reject(store, either(name, task), reason, channel=channel), render.task)


def drop(name: TaskArgument = None, task: TaskOption = None) -> None:
    """Abandon a task for good. Its files, and its changes to yours, stay.

    Example: arc drop a1b2
    """
    from arc.verbs import decisions

    store = Store.find(".")
    output.reply(
        decisions.drop(store, either(name, task), channel=persons_channel(store, "drop")), render.task
    )


def pause() -> None:
    """Work without Arc for a while: set down every task of this checkout.

    Example: arc pause
    """
    from arc.verbs import decisions

    store = Store.find(".")
    persons_channel(store, "pause")
    said = "Paused: Arc guards no edit here. `arc resume` takes a task up again."
    output.reply({"paused": decisions.pause(store)}, lambda _: [said])


def persons_channel(store: Store, verb: str) -> str:
    from arc.verbs import decisions

    _refuse_agents(verb)
    if _has_terminal():
        return "terminal"
    if decisions.scripts_may_decide(store):
        return "script"
    raise _no_terminal(verb)


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _refuse_agents(verb: str) -> None:
    if client := people.agent_in(os.environ):
        message = f"Only a person can {verb}, and this shell is an agent's."
        raise ArcError("person_only", message, people.way_to_run(verb, client))


def _no_terminal(verb: str) -> ArcError:
    return ArcError("person_only", f"Only a person can {verb}, at a terminal.", people.way_to_run(verb, None))
