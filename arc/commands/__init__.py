"""One file to a command. This one has what they share: how a reply or a refusal reaches its reader.

`status` uses it too, so it imports nothing heavy.
"""

import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO, TypeVar

from arc.checks import recover
from arc.clients import agent_in
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.text import printable
from arc.store import Store

Envelope = dict[str, Any]
_NEVER_CUT = 400  # bytes: ids, paths and next actions stay whole
_HOW_TO_SEE_MORE = "To see more, name a task, search with `log`, or read the task's files in .arc/."


def success(data: object) -> Envelope:
    return {"schema": 1, "ok": True, "data": data}


def failure(error: ArcError) -> Envelope:
    failures = {"failures": error.failures} if error.failures else {}
    return {"schema": 1, "ok": False, "error": {**error.as_problem(), **failures}}


def compact(envelope: object) -> str:
    text = json.dumps(envelope, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()  # half a surrogate pair becomes its JSON escape


def fit(envelope: Envelope) -> Envelope:
    """Shorten the longest lists and texts until the reply is small, and say what is missing."""
    if json_size(envelope) <= limits.REPLY_BYTES:
        return envelope
    envelope = dict(json.loads(compact(envelope)))
    body = envelope["data"] if envelope["ok"] else envelope["error"]
    lengths: dict[str, int] = {}
    while json_size(envelope) > limits.REPLY_BYTES and (parts := list(_cuttable(body, ""))):
        name, holder, key = max(parts, key=lambda part: json_size(part[1][part[2]]))
        value = holder[key]
        keep = min(len(value) * 3 // 4, limits.REPLY_BYTES if isinstance(value, str) else 100)
        holder[key] = value[:keep] + "…" if isinstance(value, str) else value[:keep]
        if isinstance(value, list):
            lengths.setdefault(name, len(value))
        cut = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        body["more"] = f"Cut to fit{f' ({cut})' if cut else ''}. {_HOW_TO_SEE_MORE}"
    return envelope


def fit_text(text: str) -> str:
    """The same for a reply in words. It loses its middle, as its end says what comes next."""
    content, note = text.encode(), f"…\nCut to fit. {_HOW_TO_SEE_MORE}\n…"
    if len(content) <= limits.REPLY_BYTES:
        return text
    half = (limits.REPLY_BYTES - len(note.encode())) // 2
    return content[:half].decode(errors="ignore") + note + content[-half:].decode(errors="ignore")


def json_size(value: object) -> int:
    return len(compact(value).encode())


def _cuttable(holder: Any, name: str) -> Iterator[tuple[str, Any, Any]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        own_name = key if isinstance(key, str) else name
        if key == "rejection":  # a person's words are never cut: `resume` gives them in pages
            continue
        if (isinstance(value, str) and json_size(value) > _NEVER_CUT) or (
            isinstance(value, list) and len(value) > 1
        ):
            yield own_name, holder, key
        elif isinstance(value, list | dict):
            yield from _cuttable(value, own_name)


_Data = TypeVar("_Data")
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


def reply(data: _Data, render: Callable[[_Data], Iterable[Line]]) -> None:
    answer = _for_reader(success(data))
    if Options.json:
        _write(sys.stdout, compact(answer) + "\n")
    else:
        more = answer["data"].get("more") if isinstance(answer["data"], dict) else None
        text = as_text([*render(answer["data"]), *([("quiet", more)] if more else [])], coloured(sys.stdout))
        _write(sys.stdout, fit_text(text) if caller() else text)


def refuse(error: ArcError) -> None:
    answer = _for_reader(failure(error))
    if Options.json:
        _write(sys.stdout, compact(answer) + "\n")
    else:
        say([("bad", answer["error"]["message"]), answer["error"]["hint"]], sys.stderr)


def _for_reader(answer: Envelope) -> Envelope:
    return fit(answer) if caller() else answer


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # keeps the flush at exit quiet
        if not isinstance(error, BrokenPipeError):  # as after `| head`
            sys.exit(f"Cannot print the reply: {error.strerror}. The command has run: see `arc status`.")


def caller() -> str | None:
    """The client whose model runs this command, or None for a person."""
    return agent_in(os.environ)


def project_store(path: str = ".") -> Store:
    store = Store.find(path)
    if warnings := recover(store):
        say([("warn", warning) for warning in warnings], sys.stderr)
    return store
