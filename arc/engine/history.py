"""What happened, across tasks."""

from contextlib import suppress
from typing import TypedDict

from arc.adapters.store import Store
from arc.core.errors import ArcError
from arc.engine import tasks


class Entry(TypedDict):
    task: str
    title: str
    event: str
    timestamp: str


class Log(TypedDict):
    events: list[Entry]


def log(store: Store, name: str | None, grep: str | None, file: str | None) -> Log:
    events: list[Entry] = []
    for task_id in [tasks.named(store, name).id] if name else store.task_ids():
        with suppress(ArcError):
            if task := tasks.read(store, task_id):
                title = task.state["title"]
                events += [
                    {"task": task.id, "title": title, "event": e["event"], "timestamp": e["timestamp"]}
                    for e in task.state["history"]
                ]
    return {"events": sorted(events, key=lambda entry: entry["timestamp"], reverse=True)}
