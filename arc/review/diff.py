"""Two texts, as the highlighted rows of their difference."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType
from pygments.util import ClassNotFound

from arc.changes.edits import opcodes
from arc.model.text import printable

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


class Difference:
    def __init__(self, path: str, before: str, after: str) -> None:
        self._path = path
        self._old, self._new = _lines(before), _lines(after)
        self._opcodes = opcodes(self._old, self._new)
        edits = [opcode for opcode in self._opcodes if opcode[0] != "equal"]
        self.removed = sum(old_to - old_from for _, old_from, old_to, _, _ in edits)
        self.added = sum(new_to - new_from for _, _, _, new_from, new_to in edits)
        same = [end - start for tag, start, end, _, _ in self._opcodes if tag == "equal"]
        self.size = self.added + self.removed + (sum(min(run, 2 * CONTEXT) for run in same) if edits else 0)
        """About as many as `rows` gives."""

    def rows(self, *, whole: bool = False, fresh: Collection[int] = ()) -> Iterator[Row]:
        """`fresh` has the numbers of the new side's lines to mark. They are never left out."""
        old, new = _styled(self._path, self._old if self.removed else ()), _styled(self._path, self._new)
        for tag, old_from, old_to, new_from, new_to in self._opcodes:
            if tag == "equal":
                skipped = 0
                for i, j in zip(range(old_from, old_to), range(new_from, new_to), strict=True):
                    after_edit = (old_from or new_from) and j - new_from < CONTEXT
                    before_edit = (old_to, new_to) != (len(self._old), len(new)) and new_to - j <= CONTEXT
                    if whole or after_edit or before_edit or j + 1 in fresh:
                        yield from _gap(skipped)
                        yield Row("same", i + 1, j + 1, _html(new[j]), j + 1 in fresh)
                        skipped = 0
                    else:
                        skipped += 1
                yield from _gap(skipped)
                continue
            pairs = zip(self._old[old_from:old_to], self._new[new_from:new_to], strict=False)
            edges = dict(enumerate(_shared_edges(*pair) for pair in pairs))
            for n, i in enumerate(range(old_from, old_to)):
                yield Row("del", i + 1, None, _html(old[i], edges.get(n)))
            for n, j in enumerate(range(new_from, new_to)):
                yield Row("add", None, j + 1, _html(new[j], edges.get(n)), j + 1 in fresh)


def _gap(lines: int) -> Iterator[Row]:
    if lines:
        yield Row("gap", None, None, escape(f"{lines:,} unchanged line{'s' * (lines > 1)}"))


def _lines(text: str) -> tuple[str, ...]:
    """Only a line feed ends a line, as in git. Any other control character is spelt out."""
    text = printable(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    return tuple(text.removesuffix("\n").split("\n")) if text else ()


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
def _styled(path: str, lines: tuple[str, ...]) -> Sequence[Runs]:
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
    return styled[:-1] if tuple("".join(p for _, p in runs) for runs in styled[:-1]) == lines else plain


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
    length = sum(len(text) for _, text in runs)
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
