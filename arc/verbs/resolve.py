"""Settling git's conflict in a state that two branches both advanced."""

import re

from arc.gate.passing import write_record
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.merge import merged
from arc.model.task import Task
from arc.storage import rescue
from arc.storage.index import list_tasks
from arc.storage.store import Store, parse_state, state_path

# No line of indented JSON starts like a marker. The part after `|||||||` is the common ancestor's.
_CONFLICT = re.compile(r"^<{7}(?: [^\n]*)?\n(.*?)(?:^\|{7}.*?)?^={7}\n(.*?)^>{7}(?: [^\n]*)?\n", re.S | re.M)


def resolve(store: Store) -> list[str]:
    """Keep both histories in each conflicted state. Returns the paths that were written."""
    problems = list_tasks(store)[1]
    conflicted = [task_id for task_id, error in problems.items() if error.code == "conflicted_state"]
    for task_id in conflicted:
        with store.lock():
            text = store.read_text(state_path(task_id), limits.STATE_BYTES) or ""
            try:
                sides = [parse_state(task_id, _CONFLICT.sub(side, text).encode()) for side in (r"\1", r"\2")]
            except ArcError as error:
                message = f"The two sides of {state_path(task_id)} cannot be told apart."
                hint = f"Have git write the conflict again (`git checkout --merge {state_path(task_id)}`), then retry."
                raise (
                    error if error.code == "newer_state" else ArcError("damaged_state", message, hint)
                ) from None
            task = Task(merged(*sides))
            store.write_state(task.state, closing=True)
            rescue.keep(store, task)
            if task.closed and not task.dropped:
                write_record(store, task)
    list_tasks(store)
    return [state_path(task_id) for task_id in conflicted]
