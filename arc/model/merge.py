"""One task from two branches that both advanced it."""

from arc.model import digest
from arc.model.records import State
from arc.model.task import Task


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
