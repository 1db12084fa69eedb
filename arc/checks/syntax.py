"""Enough of the shell's syntax to tell a command's pipelines apart. What it cannot follow, it leaves out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "{"})
"""These stand before a pipeline."""
_COMPOUND = KEYWORDS | {"for", "select", "function", "fi", "done", "}"}
_BETWEEN_WORDS = re.compile(r"(?:[ \t]|\\\n|#.*)*")
_OPERATOR = re.compile(r"&&|\|\||\|&?|;|\n|&(?!>)")
_PIECE = re.compile(r"\\.|'[^']*'|\$'(?:\\.|[^'\\])*'|`[^`]*`|\[\[\s.*?\s\]\]|[<>]&|&>|>\||[^'`]", re.DOTALL)
_CLOSERS = {'"': '"', "(": ")", "$(": ")", "${": "}"}


class Word(NamedTuple):
    """As written, with its quotes. A group in parentheses is one word."""

    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Pipeline(NamedTuple):
    commands: list[list[Word]]
    ending: str
    """The operator that follows, such as `&&`; `;` also for the end of a line or of the text."""

    @property
    def start(self) -> int:
        return self.commands[0][0].start

    @property
    def end(self) -> int:
        return self.commands[-1][-1].end

    @property
    def is_whole(self) -> bool:
        """False if it starts or ends a loop or a block, the rest of which is in other pipelines."""
        return _COMPOUND.isdisjoint(word.text for words in self.commands for word in words[:2])


def pipelines(script: str) -> Iterator[Pipeline]:
    """In order, as far as the first here-document, `case` or unclosed quote."""
    commands: list[list[Word]] = [[]]
    for token in _tokens(script + "\n"):
        if token.text in ("|", "|&"):
            commands.append([])
        elif not _OPERATOR.fullmatch(token.text):
            commands[-1].append(token)
        elif all(commands):
            yield Pipeline(commands, token.text.replace("\n", ";"))
            commands = [[]]


def _tokens(script: str) -> Iterator[Word]:
    at = 0
    while (gap := _BETWEEN_WORDS.match(script, at)) and gap.end() < len(script):
        start = gap.end()
        operator = _OPERATOR.match(script, start)
        end = operator.end() if operator else _end_of_word(script, start)
        if end is None or re.match(r"case$|\d*<<(?!<)|[\w-]+<<(?!<)", script[start:end]):
            return
        yield Word(script[start:end], start)
        at = end


def _end_of_word(script: str, at: int) -> int | None:
    awaited: list[str] = []
    while at < len(script):
        character, pair = script[at], script[at : at + 2]
        if not awaited and (character in " \t" or _OPERATOR.match(script, at)):
            return at
        quoted = awaited[-1:] == ['"']
        if awaited and character == awaited[-1]:
            awaited.pop()
            at += 1
        elif pair in _CLOSERS:
            awaited.append(_CLOSERS[pair])
            at += 2
        elif quoted:
            at += 2 if character == "\\" else 1
        elif character in _CLOSERS:
            awaited.append(_CLOSERS[character])
            at += 1
        elif piece := _PIECE.match(script, at):
            at = piece.end()
        else:
            return None
    return None
