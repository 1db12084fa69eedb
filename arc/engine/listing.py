"""A row for every task, and the index that mirrors them.

A row is read again only when the stat data of its state or its artifacts change.
"""

import json
import os
import time
from typing import Any, TypedDict

from arc import __version__
from arc.adapters import config, taken
from arc.adapters.store import INDEX, LOCAL, Store, state_path
from arc.core.derive import Status
from arc.core.errors import ArcError
from arc.core.records import INDEX_VERSION
from arc.engine import tasks

_ROWS = f"{LOCAL}/rows.json"
_SETTLED_NS = 50_000_000  # a file younger than this could change again and keep its stat data


class Row(TypedDict):
    id: str
    title: str
    phase: str
    status: Status


def list_tasks(store: Store, *, refresh: bool = True) -> tuple[list[Row], dict[str, ArcError]]:
    """The rows, the latest task first, and the error of each task that cannot be read."""
    ids = store.task_ids()
    if not ids and not store.read_own(INDEX):
        return [], {}
    stored = store.read_own(_ROWS)
    known = stored.get("rows", {}) if stored.get("key") == [__version__, store.root] else {}
    entries: dict[str, list[Any]] = {}
    problems: dict[str, ArcError] = {}
    for task_id in ids:
        try:
            if entry := _still_true(store, known.get(task_id)) or _read_entry(store, task_id):
                entries[task_id] = entry
        except ArcError as error:
            problems[task_id] = error
    order = sorted(entries, key=lambda id: entries[id][3], reverse=True)
    rows: list[Row] = [
        {"id": id, "title": entries[id][0], "phase": entries[id][1], "status": entries[id][2]} for id in order
    ]
    if refresh:
        if entries != known:
            store.cache(_ROWS, json.dumps({"key": [__version__, store.root], "rows": entries}))
        _mirror(store, rows)
    return rows, problems


def active_in(store: Store, rows: list[Row]) -> str | None:
    open_ids = {row["id"] for row in rows if row["status"] not in ("done", "dropped")}
    return next((id for id in taken.read(store).ids if id in open_ids), None)


def _stamp(store: Store, path: str) -> str | None:
    try:
        status = os.stat(f"{store.root}/{path}")
    except OSError:
        return ""
    if time.time_ns() - status.st_mtime_ns < _SETTLED_NS:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _still_true(store: Store, entry: Any) -> list[Any] | None:
    if not isinstance(entry, list) or len(entry) != 5 or not isinstance(entry[4], dict):
        return None
    return entry if all(old is not None and old == _stamp(store, p) for p, old in entry[4].items()) else None


def _read_entry(store: Store, task_id: str) -> list[Any] | None:
    stamps = {
        state_path(task_id): _stamp(store, state_path(task_id))
    }  # before the read, so never newer than it
    task = tasks.read(store, task_id)
    if task is None:
        return None
    if not task.closed:
        stamps |= {path: _stamp(store, path) for path in task.state["artifacts"].values()}
    standing = tasks.glance(store, task)
    started = str(task.state["history"][0].get("timestamp")) if task.state["history"] else ""
    return [task.state["title"], standing.phase, standing.status, started, stamps]


def _mirror(store: Store, rows: list[Row]) -> None:
    old = store.read_own(INDEX)
    if old.get("version") == 1:  # it alone knows the active task
        held = taken.read(store)
        try:
            taken.write(store, held)
        except ArcError:
            return
    try:
        mode = config.load(store)["mode"]
    except ArcError:
        mode = old.get("mode", "solo")  # `status` names the problem
    index = {
        "version": INDEX_VERSION,
        "active": active_in(store, rows),
        "mode": mode,
        "tasks": {row["id"]: {"title": row["title"], "phase": row["phase"]} for row in rows},
    }
    index |= {key: value for key, value in old.items() if key not in index}
    if index != old:
        store.cache(INDEX, json.dumps(index, indent=2, ensure_ascii=False) + "\n")
