"""`arc review`."""

import os
import sys
from typing import Annotated

import typer

from arc.cli import output
from arc.cli.arguments import project_store
from arc.clients import people


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="A person")(review)


def review(
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free one.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """Read and decide in a browser.

    Example: arc review --port 8770 --no-open
    """
    from arc.review import serve

    # Standard output too, as the secret goes there, and a pipe or a file could have any reader.
    at_terminal = all(people.is_terminal(stream) for stream in (sys.stdin, sys.stdout))
    may_decide = at_terminal and not people.agent_in(os.environ)
    note = (
        "Whoever has this address can approve, so keep it out of the chat."
        if may_decide
        else f"Read-only. {people.way_to_run('review', None)}"
    )

    def announce(url: str) -> None:
        lines: list[output.Line] = [("accent", url), ("quiet", f"{note} Ctrl+C stops it.")]
        output.reply({"url": url, "read_only": not may_decide}, lambda _: lines)

    serve(project_store(), port, may_decide=may_decide, open_browser=not no_open, announce=announce)
