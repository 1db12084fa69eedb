"""What an artifact says, apart from how a formatter has laid it out."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from arc.formats import Document
from arc.formats.markdown import Artifact

_DEEPEST = 50  # the parser drops what is nested more deeply
_MARKDOWN = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable(["table", "strikethrough"])
_STYLES = ("em", "strong", "s")
_SPACE = re.compile(r"[ \t\n]+")


def meaning(text: str) -> str:
    """Equal for two texts that differ only in layout. It is for comparing: never store it."""
    artifact = Artifact(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    frontmatter = _frontmatter(artifact.frontmatter) if artifact.frontmatter else None
    return json.dumps([frontmatter, _body(artifact.body)])


def _frontmatter(document: Document) -> object:
    """The values as Arc reads them, every key, and the comments."""
    if document.data is None:
        return _trimmed(document.text)
    words: list[object] = []
    position = 0
    for token in yaml.scan(document.text, yaml.SafeLoader):
        between = document.text[position : token.start_mark.index]
        position = max(position, token.end_mark.index)
        words += between.split()
        if isinstance(token, yaml.ScalarToken):
            words.append([token.value])
            if token.style in ("|", ">"):
                header = document.text[token.start_mark.index : position].partition("\n")[0]
                words += header.partition("#")[2].split()
    return [document.data, words]


def _body(body: str) -> object:
    found: dict[str, Any] = {}
    tokens = _MARKDOWN.parse(body, found)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return _trimmed(body)
    # A link's definition is not shown, used or not, but the agent reads it.
    links = [{"label": label, **link} for label, link in found.get("references", {}).items()]
    links += found.get("duplicate_refs", [])
    definitions = sorted((link["label"], link["href"], link["title"]) for link in links)
    return [list(_blocks(tokens, body.split("\n"))), definitions]


def _blocks(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[object]:
    columns = 0
    for token in tokens:
        if token.type == "inline":
            yield _inline(token.children or [])
        elif token.type in ("fence", "code_block"):
            yield ["code", token.info.split(), _trimmed(token.content)]
        elif token.type == "html_block":
            yield ["html", _trimmed(token.content)]
        else:
            yield [token.type, token.tag, token.attrs]
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and token.map and columns:
            yield _surplus_cells(lines[token.map[0]], columns)


def _surplus_cells(row: str, columns: int) -> list[str]:
    """The parser drops the cells of a row that its table has no column for."""
    cells = re.split(r"(?<!\\)\|", row.lstrip("> \t").removeprefix("|"))
    return " ".join(cells[columns:]).split()


def _inline(tokens: Sequence[Token]) -> list[object]:
    """Runs of text, each with its styles, between the things that are not text."""
    parts: list[object] = []
    styles: list[str] = []
    run, run_styles = "", styles.copy()

    def end_run() -> None:
        nonlocal run
        if run:
            parts.append([run_styles, _SPACE.sub(" ", run)])
        run = ""

    for token in tokens:
        if token.tag in _STYLES and token.nesting > 0:
            styles.append(token.tag)
        elif token.tag in _STYLES:
            styles.remove(token.tag)
        elif token.type in ("text", "text_special", "softbreak", "hardbreak"):
            text = " " if token.type.endswith("break") else token.content
            if text and sorted(styles) != run_styles:
                end_run()
                run_styles = sorted(styles)
            if not parts and not run:
                text = re.sub(r"^\[X\] ", "[x] ", text)  # a ticked box
            run += text
        else:
            end_run()
            parts.append([token.type, sorted(styles), token.attrs, _content(token)])
    end_run()
    return parts


def _content(token: Token) -> object:
    if token.type == "image":
        return _inline(token.children or [])
    if token.type == "html_inline":
        return _SPACE.sub(" ", token.content)
    return token.content


def _trimmed(text: str) -> str:
    return "\n".join(line.rstrip(" \t") for line in text.split("\n")).strip("\n")
