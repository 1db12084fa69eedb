"""A row for every task, and the index that mirrors them.

A row is read again only when the stat data of its state or its artifacts change.
"""

import json
import os
import time
from typing import Any, NamedTuple, NotRequired, TypedDict

from arc import __version__
from arc.rules.errors import ArcError
from arc.rules.shapes import INDEX_VERSION
from arc.rules.standing import Status
from arc.store import INDEX, LOCAL, Store, dump, tasks
from arc.store.settings import load_config
from arc.store.state import state_path

_ROWS = f"{LOCAL}/rows.json"
_SETTLED_NS = 50_000_000  # a file younger than this could change again and keep its stat data
_MOST_LOOKS = 10
_CLOSED = ("done", "dropped")


class Row(TypedDict):
    id: str
    title: str
    phase: str
    status: Status
    after: NotRequired[str]
    """The open task behind which this one is queued."""
    branch: NotRequired[str]
    """The branch that it belongs to, if that is another."""


class _Entry(NamedTuple):
    title: str
    phase: str
    status: Status
    started: str
    after: str
    stamps: dict[str, str | None]


def list_tasks(store: Store, *, refresh: bool = True) -> tuple[list[Row], dict[str, ArcError]]:
    """The rows, the latest task first, and the error of each task that cannot be read."""
    rows, problems = _scan(store, refresh)
    # The index is written with no lock. Whoever writes it looks once more, so the last to write is right.
    for _ in range(_MOST_LOOKS):
        if not refresh or not _mirror(store, rows):
            break
        rows, problems = _scan(store, refresh)
    return rows, problems


def _scan(store: Store, remember: bool) -> tuple[list[Row], dict[str, ArcError]]:
    key, stored = [__version__, store.root], store.read_own(_ROWS)
    known = _object(stored.get("rows")) if stored.get("key") == key else {}
    entries: dict[str, _Entry] = {}
    problems: dict[str, ArcError] = {}
    for task_id in store.task_ids():
        try:
            if entry := _still_true(store, known.get(task_id)) or _read_entry(store, task_id):
                entries[task_id] = entry
        except ArcError as error:
            problems[task_id] = error.with_traceback(None)  # which would keep a huge file in memory
    if remember and {id: list(entry) for id, entry in entries.items()} != known:
        store.cache(_ROWS, json.dumps({"key": key, "rows": entries}))
    order = sorted(entries.items(), key=lambda item: item[1].started, reverse=True)
    return [_row(task_id, entry, entries) for task_id, entry in order], problems


def _row(task_id: str, entry: _Entry, entries: dict[str, _Entry]) -> Row:
    row: Row = {"id": task_id, "title": entry.title, "phase": entry.phase, "status": entry.status}
    first = entries.get(entry.after)
    if first and first.status not in _CLOSED and entry.status not in _CLOSED:
        row["after"] = entry.after
    return row


def active_in(store: Store, rows: list[Row]) -> str | None:
    open_ids = {row["id"] for row in rows if row["status"] not in _CLOSED}
    return next((id for id in tasks.read_taken(store).ids if id in open_ids), None)


def stamp_of(store: Store, path: str) -> str | None:
    try:
        status = os.stat(f"{store.root}/{path}")
    except OSError:
        return ""
    if time.time_ns() - status.st_mtime_ns < _SETTLED_NS:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _still_true(store: Store, stored: Any) -> _Entry | None:
    if not isinstance(stored, list) or list(map(type, stored)) != [str, str, str, str, str, dict]:
        return None
    entry = _Entry(*stored)
    unchanged = all(old is not None and old == stamp_of(store, path) for path, old in entry.stamps.items())
    return entry if unchanged and entry.stamps else None


def _read_entry(store: Store, task_id: str) -> _Entry | None:
    # Each stamp is taken before its read, so it is never newer than what was read.
    stamps = {state_path(task_id): stamp_of(store, state_path(task_id))}
    task = tasks.read(store, task_id)
    if task is None:
        return None
    if not task.closed:
        stamps |= {path: stamp_of(store, path) for path in task.state["artifacts"].values()}
    standing = tasks.glance(store, task)
    return _Entry(
        task.state["title"], standing.phase, standing.status, task.started, task.after or "", stamps
    )


def _mirror(store: Store, rows: list[Row]) -> bool:
    """Bring the index up to date, keeping the fields that Arc does not know. Was it written?"""
    old = store.read_own(INDEX)
    if not rows and not old:
        return False
    if old.get("version") == 1:  # it alone knows the active task
        try:
            tasks.write_taken(store, tasks.read_taken(store))
        except ArcError:
            return False
    try:
        mode = load_config(store)["mode"]
    except ArcError:
        mode = old.get("mode", "solo")  # `status` names the problem
    listed = _object(old.get("tasks"))
    index = {
        "version": INDEX_VERSION,
        "active": active_in(store, rows),
        "mode": mode,
        "tasks": {
            row["id"]: {**_object(listed.get(row["id"])), "title": row["title"], "phase": row["phase"]}
            for row in rows
        },
    }
    index |= {key: value for key, value in old.items() if key not in index}
    return index != old and store.cache(INDEX, dump(index))


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
