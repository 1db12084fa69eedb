"""Where am I, what waits, what is next. It needs no lock, and none of the heavy libraries."""

import os
from contextlib import suppress
from typing import NotRequired, TypedDict

from arc.changes.code import standing_now
from arc.model import digest, limits
from arc.model.errors import ArcError, Problem
from arc.model.records import PLAN
from arc.model.text import folded
from arc.storage import config, tasks
from arc.storage.files import git_top
from arc.storage.index import Row, active_in, list_tasks
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, view, view_of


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
    errors, active = list(unreadable.values()), active_in(store, rows)
    try:
        config.load(store)
    except ArcError as error:
        errors.append(error)

    task = tasks.named(store, name) if name is not None else tasks.read(store, active) if active else None
    shown = None
    if task:
        try:
            shown = view(store, task, client)
        except ArcError as error:
            errors += [error] if str(error) not in map(str, errors) else []
            shown = view_of(store, task, None, client)

    # A row knows only the task's own files. Of those at a gate here, the code may have changed since.
    waiting = {row["id"]: row for row in rows if row["status"] == "waiting"}
    for other in tasks.taken_up(store) if waiting.keys() - {task and task.id} else ():
        if other.id in waiting and (not task or other.id != task.id):
            with suppress(ArcError):
                waiting[other.id]["status"] = standing_now(store, other).status
    if shown and shown["id"] in waiting:
        waiting[shown["id"]]["status"] = shown["status"]

    listed = [row for row in rows if closed_too or row["status"] not in ("done", "dropped")]
    overview: Overview = {
        "active": active,
        "tasks": sorted(listed, key=lambda row: (row["id"] != active, row["status"] != "waiting")),
        "task": shown,
        "problems": [error.as_problem() for error in errors],
    }
    if elsewhere := _in_other_worktrees(store):
        overview["worktrees"] = elsewhere
    return overview


def line(store: Store) -> str:
    """The active task, for a prompt. It does not ask git, so `waiting` may be a moment behind the code."""
    for task in tasks.taken_up(store):
        standing, steps = tasks.glance(store, task), task.plan["steps"] if task.plan else []
        progress = f" {len(task.done_steps)}/{len(steps)}" if "steps" in task.phase["requires"] else ""
        return f"{task.id} {standing.phase}{progress} {standing.status}"
    return ""


def show(store: Store, name: str | None, phase: str | None, *, approved: bool = False) -> Shown:
    task = (None if name else next(tasks.taken_up(store), None)) or choose(store, name)
    artifacts, gate = task.state["artifacts"], tasks.glance(store, task).gate["name"]
    phase = folded(phase) if phase else gate if gate in artifacts else PLAN
    if phase not in artifacts:
        hint = (
            f"It has: {', '.join(artifacts)}." if artifacts else f"`arc resume {task.id}` lays out its plan."
        )
        raise ArcError("no_artifact", f"Task {task.id} has no artifact for `{phase}`.", hint)
    path = artifacts[phase]
    if approved:
        text = (
            digest.kept(task.state, task.approvals[phase].get("artifact"))
            if phase in task.approvals
            else None
        )
        if text is None:
            raise ArcError("not_approved", f"No approval of {path} is in force.", "Leave out --approved.")
    elif (text := store.read_text(path, limits.ARTIFACT_BYTES)) is None:
        raise ArcError("no_artifact", f"{path} is missing.", f"`arc resume {task.id}` writes it again.")
    return {"path": path, "text": text}


def other_worktrees(store: Store) -> list[Store]:
    top = git_top(store.root)
    if not top or not (os.path.isfile(f"{top}/.git") or os.path.isdir(f"{top}/.git/worktrees")):
        return []

    from arc.changes.git import Git

    return [Store(root) for root in Git(store.root, top).worktrees()]


def _in_other_worktrees(store: Store) -> list[Elsewhere]:
    found: list[Elsewhere] = []
    with suppress(ArcError):
        for other in other_worktrees(store):
            for task in tasks.taken_up(other):
                at = tasks.glance(other, task)
                row: Row = {
                    "id": task.id,
                    "title": task.state["title"],
                    "phase": at.phase,
                    "status": at.status,
                }
                found.append({**row, "worktree": other.root})
    return found
