"""Which tasks were started or resumed in this checkout."""

import os
from contextlib import suppress
from typing import NamedTuple

from arc.model import limits
from arc.model.errors import ArcError
from arc.storage.checkout import rescue_root
from arc.storage.store import INDEX, LOCAL, TAKEN, Store, dump, is_task_id

SCRATCH = f"{LOCAL}/scratch"
"""The git-ignored files that the agents of these tasks made."""


class Taken(NamedTuple):
    ids: list[str]
    """The latest first."""
    paused: bool = False


def read(store: Store) -> Taken:
    stored = store.read_own(TAKEN)
    # `read` raises if the file is there but out of reach, so that the hook is not disarmed.
    if not stored and store.read(TAKEN, 0) is None and (rescue := rescue_root(store.root)):
        stored = Store(rescue).read_own(TAKEN)
    if not stored and _index_is_first_format(store):
        stored = {"tasks": [store.read_own(INDEX).get("active")]}
    ids = stored.get("tasks")
    ids = [id for id in ids if isinstance(id, str) and is_task_id(id)] if isinstance(ids, list) else []
    return Taken(ids[: limits.TAKEN_TASKS], stored.get("paused") is True)


def write(store: Store, taken: Taken) -> None:
    text = dump({"tasks": taken.ids[: limits.TAKEN_TASKS], "paused": taken.paused})
    store.save(TAKEN, text)
    if not taken.ids:
        forget(store)
        with suppress(OSError, ArcError):
            os.remove(store.locate_own(SCRATCH))
    elif rescue := rescue_root(store.root):
        with suppress(ArcError):  # a sandbox may make the git folder read-only
            Store(rescue).write(TAKEN, text, via=LOCAL, durable=False)


def forget(store: Store) -> None:
    """Remove the rescue copy of the list."""
    if rescue := rescue_root(store.root):
        with suppress(OSError):
            os.remove(os.path.join(rescue, TAKEN))


def _index_is_first_format(store: Store) -> bool:
    # Ours start with their version, which spares the hook a large file.
    with suppress(ArcError):
        return (
            b'"version": 2' not in (store.read(INDEX, 32) or b"")
            and store.read_own(INDEX).get("version") == 1
        )
    return False
