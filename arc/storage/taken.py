"""Which tasks were started or resumed in this checkout."""

from contextlib import suppress
from typing import NamedTuple

from arc.model import limits
from arc.model.errors import ArcError
from arc.storage.store import INDEX, LOCAL, Store, dump, is_task_id

_PATH = f"{LOCAL}/taken.json"


class Taken(NamedTuple):
    ids: list[str]
    """The latest first."""
    paused: bool = False


def read(store: Store) -> Taken:
    stored = store.read_own(_PATH)
    if not stored:
        store.read(_PATH, 0)  # raises if it is there but out of reach, so that the hook is not disarmed
    if not stored and _index_is_first_format(store):
        stored = {"tasks": [store.read_own(INDEX).get("active")]}
    ids = stored.get("tasks")
    ids = [id for id in ids if isinstance(id, str) and is_task_id(id)] if isinstance(ids, list) else []
    return Taken(ids[: limits.TAKEN_TASKS], stored.get("paused") is True)


def write(store: Store, taken: Taken) -> None:
    store.save(_PATH, dump({"tasks": taken.ids[: limits.TAKEN_TASKS], "paused": taken.paused}))


def _index_is_first_format(store: Store) -> bool:
    # Ours start with their version, which spares the hook a large file.
    with suppress(ArcError):
        return (
            b'"version": 2' not in (store.read(INDEX, 32) or b"")
            and store.read_own(INDEX).get("version") == 1
        )
    return False
