"""The commands for work that travels through git."""

from enum import StrEnum
from typing import Annotated

import typer

from arc.api import Project
from arc.cli import output
from arc.cli.arguments import project_store
from arc.model.text import some


class Format(StrEnum):
    text = "text"
    markdown = "markdown"


def register(app: typer.Typer) -> None:
    for command in (check, resolve):
        app.command(rich_help_panel="Teams")(command)


def check(
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="The branch to be merged into. By default origin/HEAD, or main."),
    ] = None,
    format: Annotated[Format, typer.Option(help="`markdown` suits a pull request.")] = Format.text,
) -> None:
    """For CI: was every change committed since the base planned, approved and verified?

    Example: arc check --base origin/main --format markdown
    """
    from arc.audit import check
    from arc.render import pull_request

    if output.Options.json:
        return output.reply(Project().check(base), pull_request.text)
    checked = check.check(project_store(), base)
    if format is Format.markdown:
        output.say(pull_request.markdown(checked))
    else:
        output.reply(checked, pull_request.text)
    raise typer.Exit(1 if checked["failures"] else 0)


def resolve() -> None:
    """Settle git's conflict in a task that two branches both advanced, keeping both histories.

    Example: arc resolve && git add .arc
    """
    from arc.verbs import resolve

    paths = resolve.resolve(project_store())
    done = (
        f"Kept both histories in {some(paths)}.\nNext: `git add .arc`, finish the merge, then `arc status`."
    )
    output.reply({"resolved": paths}, lambda _: [done if paths else "No task's state has a conflict."])
