"""The one shape of every JSON reply, and how a reply to a model is kept small."""

import json
from collections.abc import Iterator
from typing import Any

from arc.model import limits
from arc.model.errors import ArcError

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
    if size(envelope) <= limits.REPLY_BYTES:
        return envelope
    envelope = dict(json.loads(compact(envelope)))
    body = envelope["data"] if envelope["ok"] else envelope["error"]
    lengths: dict[str, int] = {}
    while size(envelope) > limits.REPLY_BYTES and (parts := list(_cuttable(body, ""))):
        name, holder, key = max(parts, key=lambda part: size(part[1][part[2]]))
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


def size(value: object) -> int:
    return len(compact(value).encode())


def _cuttable(holder: Any, name: str) -> Iterator[tuple[str, Any, Any]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        own_name = key if isinstance(key, str) else name
        if key == "rejection":  # a person's words are never cut: `resume` gives them in pages
            continue
        if (isinstance(value, str) and size(value) > _NEVER_CUT) or (
            isinstance(value, list) and len(value) > 1
        ):
            yield own_name, holder, key
        elif isinstance(value, list | dict):
            yield from _cuttable(value, own_name)
