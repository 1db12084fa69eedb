"""A state keeps each text and list once, under its digest. Events name them by that key."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from arc.model import digest
from arc.model.errors import ArcError
from arc.model.events import SHAPES, Event, StoredFiles
from arc.model.records import Change, Files, State

_SHARED = (
    "plan",
    "rules",
    "promises",
    "promises_left_out",
    "results",
    "verdicts",
    "concerns",
    "trials",
    "out_of_scope",
)


def keep_text(state: State, text: str) -> None:
    state["kept"][digest.of_text(text)] = text


def text(state: State, key: str | None) -> str | None:
    found = state["kept"].get(key or "")
    return found if isinstance(found, str) and digest.of_text(found) == key else None


def store_event(state: State, event: Event) -> dict[str, Any]:
    stored = {field: value for field, value in event.items() if field != "kind"}
    for field in _SHARED:
        if stored.get(field):
            stored[field] = _keep(state, stored[field])
    return stored


def read_event(state: State, stored: Mapping[str, Any]) -> Event:
    """An event's digest is taken of this form, so it covers what the keys lead to."""
    kind = stored["event"].rpartition(" ")[2]
    if "phase" not in stored or kind not in SHAPES:
        return cast(Event, {**stored, "kind": "other"})
    event = {**stored, "kind": kind}
    for field in _SHARED:
        if isinstance(key := event.get(field), str):
            event[field] = state["kept"].get(key)
    return cast(Event, event)


def store_files(state: State, files: Mapping[str, Change], earlier: Iterable[StoredFiles]) -> list[str]:
    """The keys of layers that add up to `files`: an earlier list and what differs from it, or one new layer."""
    below: list[str] = []
    top: Mapping[str, Change | None] = files
    for layers in earlier:
        if isinstance(layers, list):
            known = read_files(state, layers)
            different = {
                path: files.get(path) for path in {*files, *known} if files.get(path) != known.get(path)
            }
            if len(different) < len(top):
                below, top = layers, different
    layer = {path: change and _row(change) for path, change in sorted(top.items())}
    return [*below, _keep(state, layer)] if layer else below


def read_files(state: State, stored: StoredFiles) -> Files:
    """Only this reads a list of files, so that the hook does not pay for a long one."""
    if isinstance(stored, dict):
        rows = {p: [c["before"], c["after"], text(state, c.get("patch"))] for p, c in stored.items()}
    else:
        rows = {path: row for key in stored for path, row in _layer(state, key).items()}
    return {path: _change(*row) for path, row in sorted(rows.items()) if row}


def _keep(state: State, value: object) -> str:
    state["kept"][_key(value)] = value
    return _key(value)


def _key(value: object) -> str:
    return digest.of_data(value)[:32]


def _layer(state: State, key: str) -> dict[str, Any]:
    layer = state["kept"].get(key)
    if not isinstance(layer, dict) or _key(layer) != key or not all(map(_is_row, layer.values())):
        message = f"A list of files in the state of task {state['id']} was changed or taken out."
        raise ArcError("damaged_state", message, "Restore the state from a commit that has it whole.")
    return layer


def _is_row(row: object) -> bool:
    if not isinstance(row, list):
        return row is None
    return len(row) == 3 and all(part is None or isinstance(part, str) for part in row)


def _row(change: Change) -> list[str | None]:
    return [change["before"], change["after"], change.get("patch")]


def _change(before: str | None, after: str | None, patch: str | None) -> Change:
    change: Change = {"before": before, "after": after}
    if patch:
        change["patch"] = patch
    return change
