"""`resolve`: settle git's conflict in a state that two branches both advanced."""

import re

from arc.commands import project_store, reply
from arc.gate.passing import write_record
from arc.rules import digest, limits
from arc.rules.errors import ArcError
from arc.rules.shapes import State
from arc.rules.task import Task
from arc.rules.text import some
from arc.store import Store, rescue
from arc.store.index import list_tasks
from arc.store.state import parse_state, state_path


def command() -> None:
    """Settle git's conflict in a task that two branches both advanced, keeping both histories.

    Example: arc resolve && git add .arc
    """
    paths = resolve(project_store())
    done = (
        f"Kept both histories in {some(paths)}.\nNext: `git add .arc`, finish the merge, then `arc status`."
    )
    reply({"resolved": paths}, lambda _: [done if paths else "No task's state has a conflict."])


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


def merged(ours: State, theirs: State) -> State:
    """Both histories: first the one that got further, then what only the other has.

    An approval names the one before it, so those of the second side cannot join the first side's chain.
    """
    first, second = sorted((Task(ours), Task(theirs)), key=_progress, reverse=True)
    known = set(map(digest.of_event, first.state["history"]))
    rest = [event for event in second.state["history"] if digest.of_event(event) not in known]
    state: State = {**second.state, **first.state, "history": [*first.state["history"], *rest]}
    state["artifacts"] = second.state["artifacts"] | first.state["artifacts"]
    state["kept"] = second.state["kept"] | first.state["kept"]
    state["phase"] = Task(state).phase["name"]
    return state


def _progress(task: Task) -> tuple[bool, bool, int, str]:
    return not task.dropped, task.closed, len(task.chain), task.latest
