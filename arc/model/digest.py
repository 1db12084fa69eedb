"""Names for content: of an artifact, of data, and of an approval."""

import hashlib
import json

from arc.model.records import Event, State

# Fixed, so that a field which a later version or another tool adds does not void an approval.
_APPROVED_FIELDS = (
    "event",
    "timestamp",
    "phase",
    "after",
    "by",
    "channel",
    "previous",
    "workflow",
    "digest",
    "artifact",
    "plan",
    "rules",
    "verdicts",
    "files",
    "out_of_scope",
    "results",
    "tests",
    "waiver",
)


def of_artifact(content: bytes) -> str:
    return hashlib.sha256(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")).hexdigest()


def of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def of_data(value: object) -> str:
    return of_text(json.dumps(value, sort_keys=True, separators=(",", ":")))


def of_approval(task_id: str, approval: Event) -> str:
    """What the next approval points back to, and what a person's key signs."""
    return of_data({"task": task_id, **{field: approval.get(field) for field in _APPROVED_FIELDS}})


def of_event(event: Event) -> str:
    """What the next event points back to, so that none can be changed or taken out unnoticed."""
    return of_data(event)[:32]


def keep(state: State, text: str) -> str:
    """Store a long text once, however many events name it."""
    key = of_text(text)
    state["kept"][key] = text
    return key


def kept(state: State, key: str | None) -> str | None:
    text = state["kept"].get(key or "")
    return text if text is not None and of_text(text) == key else None
