"""How a reply or a refusal reaches the terminal. `status` uses it too, so it imports nothing heavy."""

import io
import os
import sys
from collections.abc import Callable, Iterable
from typing import TextIO, TypeVar

from arc.clients import people
from arc.model.errors import ArcError
from arc.model.text import printable
from arc.render import envelope

Data = TypeVar("Data")
Span = tuple[str, str]
"""A tone, and text."""
Line = str | Span | list[str | Span]

_COLOURS = {
    "title": "1",
    "heading": "1",
    "quiet": "2",
    "good": "32",
    "warn": "33",
    "bad": "31",
    "accent": "36",
}


class Options:
    json = False


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def enter(folder: str) -> None:
    try:
        os.chdir(folder)
    except OSError as error:
        raise ArcError("no_such_folder", f"Cannot enter {folder}: {error.strerror}.", "Check -C.") from None


def coloured(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    _write(stream, as_text(lines, coloured(stream)))


def as_text(lines: Iterable[Line], colour: bool) -> str:
    """Everything printed passes through here, so users' text cannot drive the terminal."""
    text = ""
    for line in lines:
        for span in line if isinstance(line, list) else [line]:
            tone, words = ("plain", span) if isinstance(span, str) else span
            code = _COLOURS.get(tone) if colour else None
            text += f"\x1b[{code}m{printable(words)}\x1b[0m" if code else printable(words)
        text += "\n"
    return text


def reply(data: Data, render: Callable[[Data], Iterable[Line]]) -> None:
    answer = _for_reader(envelope.success(data))
    if Options.json:
        _write(sys.stdout, envelope.compact(answer) + "\n")
    else:
        more = answer["data"].get("more") if isinstance(answer["data"], dict) else None
        text = as_text([*render(answer["data"]), *([("quiet", more)] if more else [])], coloured(sys.stdout))
        _write(sys.stdout, envelope.fit_text(text) if people.agent_in(os.environ) else text)


def refuse(error: ArcError) -> None:
    answer = _for_reader(envelope.failure(error))
    if Options.json:
        _write(sys.stdout, envelope.compact(answer) + "\n")
    else:
        say([("bad", answer["error"]["message"]), answer["error"]["hint"]], sys.stderr)


def _for_reader(answer: envelope.Envelope) -> envelope.Envelope:
    return envelope.fit(answer) if people.agent_in(os.environ) else answer


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # keeps the flush at exit quiet
        if not isinstance(error, BrokenPipeError):  # as after `| head`
            sys.exit(f"Cannot print the reply: {error.strerror}. The command has run: see `arc status`.")
