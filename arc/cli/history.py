"""`arc log`."""

import typer

from arc.api import Project
from arc.cli import output
from arc.cli.arguments import TaskArgument, TaskOption, either


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Anyone")(log)


def log(name: TaskArgument = None, task: TaskOption = None) -> None:
    """What happened, the latest first."""
    data = Project().log(either(name, task))
    output.reply(data, lambda d: (f"{e['timestamp']} {e['task']} {e['event']}" for e in d["events"]))
