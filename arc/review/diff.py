"""Two texts, as the highlighted rows of their difference."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, takewhile
from operator import eq
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType
from pygments.util import ClassNotFound

from arc.changes.patch import Edit, TextLines
from arc.rules.text import count, printable

CONTEXT = 3
_LONGEST_HIGHLIGHTED_LINE = 2_000  # a lexer can take minutes over minified code
_MOST_HIGHLIGHTED_CHARACTERS = 400_000
_STYLES = {
    Comment: "c",
    Keyword: "k",
    Name.Tag: "k",
    String: "s",
    Number: "n",
    Name.Builtin: "n",
    Name.Function: "f",
    Name.Class: "f",
    Name.Decorator: "f",
}
Runs = list[tuple[str, str]]
"""A line, as pieces of text with their styles."""


class Row(NamedTuple):
    kind: str
    """`same`, `add`, `del`, or `gap` for lines left out."""
    old: int | None
    new: int | None
    html: Markup


def rows(
    path: str, lines: tuple[TextLines, TextLines], edits: Sequence[Edit], wanted: Container[int]
) -> Iterator[Row]:
    """The edits with their context, and the lines of the new side whose numbers are `wanted`."""
    old, new = _styled(path, lines[0] if any(edit.old for edit in edits) else ()), _styled(path, lines[1])
    near = {j for edit in edits for j in range(edit.new.start - CONTEXT, edit.new.stop + CONTEXT)}
    start = 0
    for edit in [*edits, Edit(*(range(len(side), len(side)) for side in lines))]:
        shift = edit.old.start - edit.new.start
        for is_shown, same in groupby(range(start, edit.new.start), lambda j: j in near or j + 1 in wanted):
            if is_shown:
                yield from (Row("same", j + 1 + shift, j + 1, _html(new[j])) for j in same)
            else:
                yield Row("gap", None, None, escape(count(len(list(same)), "unchanged line")))
        pairs = [_paired(old[i], new[j]) for i, j in zip(edit.old, edit.new, strict=False)]
        for n, i in enumerate(edit.old):
            yield Row("del", i + 1, None, pairs[n][0] if n < len(pairs) else _html(old[i]))
        for n, j in enumerate(edit.new):
            yield Row("add", None, j + 1, pairs[n][1] if n < len(pairs) else _html(new[j]))
        start = edit.new.stop


def lines_of(old: str, new: str) -> tuple[TextLines, TextLines]:
    """Only a line feed ends a line, as in git. Carriage returns stay if either text has mixed line ends."""
    if "mixed" not in (line_ends(old), line_ends(new)):
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    return _split(old), _split(new)


def line_ends(text: str) -> str:
    if "\r\n" not in text:
        return "LF"
    return "CRLF" if text.count("\r\n") == text.count("\n") else "mixed"


def _split(text: str) -> TextLines:
    return tuple(text.removeprefix("\ufeff").removesuffix("\n").split("\n")) if text else ()


def _paired(old: Runs, new: Runs) -> tuple[Markup, Markup]:
    """A line and its replacement, with what differs marked. If they would look alike, they are spelt out."""
    texts = [_text(old), _text(new)]
    if unicodedata.normalize("NFKC", texts[0]) == unicodedata.normalize("NFKC", texts[1]):
        texts = [text.encode("ascii", "backslashreplace").decode() for text in texts]
        old, new = [("", texts[0])], [("", texts[1])]
    edges = _shared_edges(*texts)
    return _html(old, edges), _html(new, edges)


def _text(runs: Runs) -> str:
    return "".join(piece for _, piece in runs)


def _shared_edges(old: str, new: str) -> tuple[int, int] | None:
    """How many characters, in whole words, two lines share at the start and the end, if they are alike."""
    ours, theirs = (re.findall(r"\w+|.", line) for line in (old, new))
    head = sum(takewhile(bool, map(eq, ours, theirs)))
    tail = sum(takewhile(bool, map(eq, reversed(ours[head:]), reversed(theirs[head:]))))
    start, end = "".join(ours[:head]), "".join(ours[len(ours) - tail :])
    similar = len(start.strip()) + len(end) >= min(len(old.strip()), len(new.strip())) / 3
    return (len(start), len(end)) if similar else None


@lru_cache(maxsize=64)
def _styled(path: str, lines: TextLines) -> Sequence[Runs]:
    lines = tuple(map(printable, lines))
    plain = [[("", line)] for line in lines]
    sizes = list(map(len, lines))
    if not lines or max(sizes) > _LONGEST_HIGHLIGHTED_LINE or sum(sizes) > _MOST_HIGHLIGHTED_CHARACTERS:
        return plain
    if (lexer := _lexer(path.rpartition("/")[2])) is None:
        return plain
    styled: list[Runs] = [[]]
    for token, text in lexer.get_tokens("\n".join(lines) + "\n"):
        style = _style(token)
        for number, piece in enumerate(text.split("\n")):
            styled += [[]] if number else []
            if styled[-1] and styled[-1][-1][0] == style:
                piece = styled[-1].pop()[1] + piece
            styled[-1].append((style, piece))
    # What is approved is the text, so colours are given up if a lexer has lost or altered any.
    return styled[:-1] if tuple(map(_text, styled[:-1])) == lines else plain


@lru_cache(maxsize=1024)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return None


@lru_cache(maxsize=1024)
def _style(token: _TokenType) -> str:
    return next((style for kind, style in _STYLES.items() if token[: len(kind)] == kind), "")


def _html(runs: Runs, edges: tuple[int, int] | None = None) -> Markup:
    length = len(_text(runs))
    start, end = (edges[0], length - edges[1]) if edges else (length, length)
    before, edited, after = (_spans(runs, *part) for part in ((0, start), (start, end), (end, length)))
    return Markup(f"{before}<mark>{edited}</mark>{after}" if edited else before + after)


def _spans(runs: Runs, start: int, end: int) -> str:
    html, at = "", 0
    for style, text in runs if start < end else ():
        if piece := text[max(0, start - at) : max(0, end - at)]:
            html += f'<span class="{style}">{escape(piece)}</span>' if style else str(escape(piece))
        at += len(text)
    return html
