"""Which tasks were started or resumed in this checkout."""

from typing import NamedTuple

from arc.adapters.store import INDEX, LOCAL, Store, dump
from arc.core import limits

_PATH = f"{LOCAL}/taken.json"


class Taken(NamedTuple):
    ids: list[str]
    """The latest first."""
    paused: bool = False


def read(store: Store) -> Taken:
    stored = store.read_own(_PATH)
    if not stored and _index_is_first_format(store):
        stored = {"tasks": [store.read_own(INDEX).get("active")]}
    ids = stored.get("tasks")
    ids = [id for id in ids if isinstance(id, str) and id.isprintable()] if isinstance(ids, list) else []
    return Taken(ids[: limits.TAKEN_TASKS], stored.get("paused") is True)


def write(store: Store, taken: Taken) -> None:
    store.save(_PATH, dump({"tasks": taken.ids[: limits.TAKEN_TASKS], "paused": taken.paused}))


def _index_is_first_format(store: Store) -> bool:
    # Ours start with their version, which spares the hook a large file.
    return b'"version": 2' not in (store.read(INDEX, 32) or b"") and store.read_own(INDEX).get("version") == 1
