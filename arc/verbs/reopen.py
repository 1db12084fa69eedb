"""`reopen`: go back to a phase."""

from arc.changes import git
from arc.changes.code import TaskCode
from arc.gate import artifacts
from arc.model.errors import ArcError
from arc.model.events import Reopened
from arc.model.text import folded, suggestion
from arc.storage.editing import editing, stamp
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, view


def reopen(store: Store, name: str | None, phase: str, client: str | None) -> TaskView:
    phase = folded(phase)
    with editing(store, choose(store, name).id) as task:
        reached = list(task.phases)[: task.position(task.phase["name"]) + 1]
        if phase not in reached:
            raise ArcError(
                "unknown_phase", f"Task {task.id} has not been in `{phase}`.", suggestion(phase, reached)
            )
        code = TaskCode(store, task)
        in_scope = sorted(code.changes.files.keys() - set(code.changes.out_of_scope))
        reopened: Reopened = {
            "kind": "reopened",
            **stamp(task, "reopened", phase),
            "by": git.user(store.root),
            "carried": task.store_files(code.for_the_record(in_scope)),
        }
        if client:
            reopened["agent"] = client
        task.record(reopened)
        artifacts.lay_out(store, task)
    return view(store, task, client)
