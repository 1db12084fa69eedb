"""`reopen`: go back to a phase."""

from typing import Annotated

import typer

from arc.changes.git import git_user
from arc.changes.work import Work
from arc.commands import caller, project_store, reply
from arc.commands.arguments import TaskOption
from arc.commands.view import TaskView, choose_task, task_lines, view
from arc.gate import artifacts
from arc.rules.errors import ArcError
from arc.rules.shapes import Reopened
from arc.rules.task import Task
from arc.rules.text import folded, suggestion
from arc.store import Store
from arc.store.editing import editing, stamp


def reopen(store: Store, name: str | None, phase: str, client: str | None) -> TaskView:
    phase = folded(phase)
    with editing(store, choose_task(store, name).id) as task:
        reached = list(task.phases)[: task.position(task.phase["name"]) + 1]
        if phase not in reached:
            raise ArcError(
                "unknown_phase", f"Task {task.id} has not been in `{phase}`.", suggestion(phase, reached)
            )
        go_back(store, task, phase, client)
    return view(store, task, client)


def command(phase: Annotated[str, typer.Argument(metavar="PHASE")], task: TaskOption = None) -> None:
    """Go back to a phase. Its approval and all later ones end.

    Example: arc reopen impl
    """
    reply(reopen(project_store(), task, phase, caller()), task_lines)


def go_back(store: Store, task: Task, phase: str, client: str | None) -> None:
    work = Work(store, task)
    in_scope = sorted(work.changes.files.keys() - set(work.changes.out_of_scope))
    reopened: Reopened = {
        "kind": "reopened",
        **stamp(task, "reopened", phase),
        "by": git_user(store.root),
        "carried": task.store_files(work.to_store(in_scope)),
    }
    if client:
        reopened["agent"] = client
    task.append(reopened)
    artifacts.lay_out(store, task)
