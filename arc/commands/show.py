"""`show`: print a plan or a report."""

import sys
from typing import Annotated, ClassVar, TypedDict

import typer
from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.syntax import Syntax
from rich.table import Table

from arc.commands import Options, coloured, project_store, reply
from arc.commands.arguments import TaskArgument, TaskOption, either
from arc.commands.view import choose_task, home_of
from arc.formats.markdown import Artifact
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import PLAN
from arc.rules.text import folded, printable
from arc.store import Store, rescue, tasks


class Shown(TypedDict):
    path: str
    text: str


def show(store: Store, name: str | None, phase: str | None, *, approved: bool = False) -> Shown:
    rescue.require_whole(store, name)
    task = (None if name else next(tasks.taken_up(store), None)) or choose_task(store, name)
    artifacts, gate = task.state["artifacts"], tasks.glance(store, task).gate["name"]
    phase = folded(phase) if phase else gate if gate in artifacts else PLAN
    if phase not in artifacts:
        hint = (
            f"It has: {', '.join(artifacts)}." if artifacts else f"`arc resume {task.id}` lays out its plan."
        )
        if task.amends and not artifacts:
            hint = f"It has the plan of the task that it follows up: `arc show {task.amends}`."
        raise ArcError("no_artifact", f"Task {task.id} has no artifact for `{phase}`.", hint)
    path = artifacts[phase]
    if approved:
        text = task.approved_text(phase)
        if text is None:
            raise ArcError("not_approved", f"No approval of {path} is in force.", "Leave out --approved.")
    elif (text := store.read_text(path, limits.ARTIFACT_BYTES)) is None:
        raise ArcError("no_artifact", f"{path} is missing.", f"`arc resume {task.id}` writes it again.")
    return {"path": path, "text": text}


class _WholeCells(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else []:
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {**Markdown.elements, "table_open": _WholeCells}


def _render(text: str) -> None:
    console = Console(color_system="auto" if coloured(sys.stdout) else None)
    body = Artifact(text).body.lstrip("\n")
    # An entity such as &#27; would become a control character, and HTML would be hidden from the reader.
    markdown = _Markdown("", hyperlinks=False)
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable("table").disable("entity").parse(body)
    console.print(markdown)
    if frontmatter := text.removesuffix(body).strip().strip("-").strip():
        console.print("", Syntax(frontmatter, "yaml", theme="ansi_dark", word_wrap=True))


def command(
    name: TaskArgument = None,
    task: TaskOption = None,
    phase: Annotated[str | None, typer.Option(metavar="P", help="Whose artifact.")] = None,
    approved: Annotated[bool, typer.Option("--approved", help="As it was approved.")] = False,
) -> None:
    """Show a plan or a report: rendered in a terminal, as written in a pipe.

    Example: arc show --phase verify
    """
    store, name = project_store(), either(name, task)
    shown = show(home_of(store, name) if name else store, name, phase, approved=approved)
    if Options.json:
        reply(shown, lambda _: [])
    elif sys.stdout.isatty():
        _render(printable(shown["text"]))
    else:
        sys.stdout.buffer.write(printable(shown["text"]).encode())
