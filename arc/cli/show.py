"""An artifact, rendered for a terminal: its text first, and its frontmatter last."""

import sys
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.syntax import Syntax
from rich.table import Table

from arc.cli import output
from arc.formats.markdown import Artifact


class _WholeCells(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else []:
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {**Markdown.elements, "table_open": _WholeCells}


def render(text: str) -> None:
    console = Console(color_system="auto" if output.coloured(sys.stdout) else None)
    body = Artifact(text).body.lstrip("\n")
    # An entity such as &#27; would become a control character, and HTML would be hidden from the reader.
    markdown = _Markdown("", hyperlinks=False)
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable("table").disable("entity").parse(body)
    console.print(markdown)
    if frontmatter := text.removesuffix(body).strip().strip("-").strip():
        console.print("", Syntax(frontmatter, "yaml", theme="ansi_dark", word_wrap=True))
