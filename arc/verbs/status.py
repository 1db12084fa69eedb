"""Where am I, what waits, what is next. It needs no lock, and none of the heavy libraries."""

from contextlib import suppress
from typing import NotRequired, TypedDict

from arc.changes.code import TaskCode, standing_now
from arc.model import limits
from arc.model.errors import ArcError, Problem
from arc.model.records import PLAN
from arc.model.task import Task
from arc.model.text import folded
from arc.storage import config, rescue, tasks
from arc.storage.index import Row, active_in, list_tasks
from arc.storage.store import Store
from arc.storage.worktrees import other_worktrees
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, note_on_branch, view, view_of


class Elsewhere(Row):
    worktree: str


class Overview(TypedDict):
    active: str | None
    tasks: list[Row]
    task: TaskView | None
    problems: list[Problem]
    worktrees: NotRequired[list[Elsewhere]]


class Shown(TypedDict):
    path: str
    text: str


def status(store: Store, name: str | None, client: str | None, *, closed_too: bool = False) -> Overview:
    rows, unreadable = list_tasks(store)
    errors, losses = list(unreadable.values()), rescue.losses(store)
    lost = {loss.task.id for loss in losses}
    errors += [loss.error for loss in losses]
    here = {task.id: task for task in tasks.taken_up(store, closed_too=True)}
    rescue.refresh(store, here.values())
    try:
        config.load(store)
    except ArcError as error:
        errors.append(error)

    # What is left of a lost task would give a next step that is out of date.
    rows = [row for row in rows if row["id"] not in lost]
    active, task, shown = active_in(store, rows), None, None
    if name is not None:
        rescue.require_whole(store, name)
        task = tasks.named(store, name)
    elif active:
        task = here.get(active)
    if task:
        try:
            shown = view(store, task, client)
        except ArcError as error:
            errors += [error] if str(error) not in map(str, errors) else []
            shown = view_of(store, task, None, client)

    listed = [row for row in rows if closed_too or row["status"] not in ("done", "dropped")]
    _add_what_git_knows(store, listed, here, shown)
    overview: Overview = {
        "active": active,
        "tasks": _in_order(listed, active),
        "task": shown,
        "problems": [error.as_problem() for error in errors],
    }
    if elsewhere := _in_other_worktrees(store):
        overview["worktrees"] = elsewhere
    return overview


def _add_what_git_knows(store: Store, rows: list[Row], here: dict[str, Task], shown: TaskView | None) -> None:
    """A row knows only the task's own files. The code may have changed since it was submitted."""
    for row in rows:
        with suppress(ArcError):
            if shown and row["id"] == shown["id"]:
                row["status"] = shown["status"]
            elif row["status"] == "waiting" and row["phase"] != PLAN:
                row["status"] = standing_now(store, tasks.named(store, row["id"])).status
            task = here.get(row["id"])
            if task and not task.closed and task.branch and note_on_branch(task, TaskCode(store, task)):
                row["branch"] = task.branch


def _in_order(rows: list[Row], active: str | None) -> list[Row]:
    """The active task, then those that wait for a person, then the rest. Queued tasks follow their turn."""
    after = {row["id"]: row["after"] for row in rows if "after" in row}

    def turn(task_id: str) -> int:
        ahead: set[str] = set()
        while task_id in after and task_id not in ahead:
            ahead.add(task_id)
            task_id = after[task_id]
        return len(ahead)

    return sorted(rows, key=lambda row: (row["id"] != active, row["status"] != "waiting", turn(row["id"])))


def line(store: Store) -> str:
    """The active task, for a prompt."""
    lost = [loss.task.id for loss in rescue.losses(store)]
    for task in tasks.taken_up(store):
        if task.id not in lost:
            standing, steps = standing_now(store, task), task.plan["steps"] if task.plan else []
            progress = f" {len(task.done_steps)}/{len(steps)}" if "steps" in task.phase["requires"] else ""
            return f"{task.id} {standing.phase}{progress} {standing.status}"
    return f"{lost[0]} lost" if lost else ""


def show(store: Store, name: str | None, phase: str | None, *, approved: bool = False) -> Shown:
    rescue.require_whole(store, name)
    task = (None if name else next(tasks.taken_up(store), None)) or choose(store, name)
    artifacts, gate = task.state["artifacts"], tasks.glance(store, task).gate["name"]
    phase = folded(phase) if phase else gate if gate in artifacts else PLAN
    if phase not in artifacts:
        hint = (
            f"It has: {', '.join(artifacts)}." if artifacts else f"`arc resume {task.id}` lays out its plan."
        )
        if task.amends and not artifacts:
            hint = f"It has the plan of the task that it follows up: `arc show {task.amends}`."
        raise ArcError("no_artifact", f"Task {task.id} has no artifact for `{phase}`.", hint)
    path = artifacts[phase]
    if approved:
        text = task.approved_text(phase)
        if text is None:
            raise ArcError("not_approved", f"No approval of {path} is in force.", "Leave out --approved.")
    elif (text := store.read_text(path, limits.ARTIFACT_BYTES)) is None:
        raise ArcError("no_artifact", f"{path} is missing.", f"`arc resume {task.id}` writes it again.")
    return {"path": path, "text": text}


def _in_other_worktrees(store: Store) -> list[Elsewhere]:
    found: list[Elsewhere] = []
    with suppress(ArcError):
        for other in other_worktrees(store):
            for task in tasks.taken_up(other):
                at = standing_now(other, task)
                row: Row = {
                    "id": task.id,
                    "title": task.state["title"],
                    "phase": at.phase,
                    "status": at.status,
                }
                found.append({**row, "worktree": other.root})
    return found
