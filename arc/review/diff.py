"""Two texts, as the highlighted rows of their difference."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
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
    fresh: bool = False


class Difference(NamedTuple):
    path: str
    old: TextLines
    new: TextLines
    edits: Sequence[Edit]

    def rows(self, *, whole: bool = False, fresh: Collection[int] = ()) -> Iterator[Row]:
        """`fresh` has the numbers of the new side's lines to mark. They are never left out."""
        has_removed = any(edit.old for edit in self.edits)
        old, new = _styled(self.path, self.old if has_removed else ()), _styled(self.path, self.new)
        end = Edit(range(len(self.old), len(self.old)), range(len(self.new), len(self.new)))
        start = 0
        for number, edit in enumerate([*self.edits, end]):
            skipped = 0
            for j in range(start, edit.new.start):
                after_edit = number > 0 and j - start < CONTEXT
                before_edit = edit is not end and edit.new.start - j <= CONTEXT
                if whole or after_edit or before_edit or j + 1 in fresh:
                    yield from _gap(skipped)
                    yield Row(
                        "same", j + 1 + edit.old.start - edit.new.start, j + 1, _html(new[j]), j + 1 in fresh
                    )
                    skipped = 0
                else:
                    skipped += 1
            yield from _gap(skipped)
            pairs = [_paired(old[i], new[j]) for i, j in zip(edit.old, edit.new, strict=False)]
            for n, i in enumerate(edit.old):
                yield Row("del", i + 1, None, pairs[n][0] if n < len(pairs) else _html(old[i]))
            for n, j in enumerate(edit.new):
                yield Row(
                    "add", None, j + 1, pairs[n][1] if n < len(pairs) else _html(new[j]), j + 1 in fresh
                )
            start = edit.new.stop


def lines_of(text: str) -> TextLines:
    """Only a line feed ends a line, as in git. A carriage return stays, unless every line has one."""
    if line_ends(text) == "CRLF":
        text = text.replace("\r\n", "\n")
    return tuple(text.removeprefix("\ufeff").removesuffix("\n").split("\n")) if text else ()


def line_ends(text: str) -> str:
    if "\r\n" not in text:
        return "LF"
    return "CRLF" if text.count("\r\n") == text.count("\n") else "mixed"


def _gap(lines: int) -> Iterator[Row]:
    if lines:
        yield Row("gap", None, None, escape(count(lines, "unchanged line")))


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
    head = _alike(ours, theirs)
    tail = _alike(ours[len(head) :][::-1], theirs[len(head) :][::-1])
    start, end = "".join(head), "".join(tail)
    similar = len(start.strip()) + len(end) >= min(len(old.strip()), len(new.strip())) / 3
    return (len(start), len(end)) if similar else None


def _alike(ours: list[str], theirs: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))]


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
