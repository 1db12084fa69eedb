"""A copy of each open task in the work tree's git folder, for when git removes its files or takes them back.

The copy has the layout of a project, so it is read like one.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from arc.model import limits
from arc.model.errors import ArcError
from arc.model.task import Task
from arc.storage import taken
from arc.storage.checkout import head_name, rescue_root
from arc.storage.files import git_top
from arc.storage.store import LOCAL, Store, parse_state, start_path, state_path

_WITHOUT_IT = "To go on without it, the person runs `arc pause`."


class Loss(NamedTuple):
    task: Task
    """As Arc last saw it."""
    copy: Store
    error: ArcError


def copy_of(store: Store) -> Store | None:
    root = rescue_root(store.root)
    return Store(root) if root else None


def keep(store: Store, task: Task) -> None:
    """Bring a task's copy up to date. Where the git folder is read-only, Arc goes on without."""
    copy = copy_of(store)
    if copy is None:
        return
    paths = [*task.state["artifacts"].values(), start_path(task.id), state_path(task.id)]
    if task.closed:
        for path in [*paths, _away_path(task.id)]:
            with suppress(OSError, ArcError):
                os.remove(copy.locate_own(path))
    elif not ahead_of(store, copy, task.id):
        for path in paths:
            with suppress(ArcError):
                content = store.read(path, limits.STATE_BYTES)
                if content is not None and content != copy.read(path, limits.STATE_BYTES):
                    copy.write(path, content, via=LOCAL, durable=False)


def ahead_of(store: Store, other: Store, task_id: str) -> Task | None:
    """The task in `other`, if it is open there, and `store` lacks it or has only the start of its history."""
    path = state_path(task_id)
    with suppress(ArcError):  # a state that cannot be read is named elsewhere, and never overwritten
        # The copy is written last. Read first, it cannot seem ahead of a state that is being written.
        theirs, ours = other.read(path, limits.STATE_BYTES), store.read(path, limits.STATE_BYTES)
        if theirs is None or theirs == ours:
            return None
        task = Task(parse_state(task_id, theirs))
        if task.closed:
            return None
        if ours is None:
            return task
        history, longer = parse_state(task_id, ours)["history"], task.state["history"]
        if len(history) < len(longer) and history == longer[: len(history)]:
            return task
    return None


def loss_of(store: Store, task_id: str) -> Loss | None:
    """What git took from a task. A switch to another branch takes nothing."""
    copy = copy_of(store)
    task = ahead_of(store, copy, task_id) if copy else None
    if not copy or not task:
        return None
    branch = head_name(git_top(store.root) or store.root)
    # With this note, only the first edit on such a branch has to ask git.
    away = {"branch": branch, "events": len(task.state["history"])}
    if branch and copy.read_own(_away_path(task_id)) == away:
        return None

    from arc.storage.branches import whereabouts

    found = whereabouts(store, task)
    if found.is_elsewhere:
        with suppress(ArcError):
            copy.write(_away_path(task_id), json.dumps(away), via=LOCAL, durable=False)
        return None

    message = f"The files of task {task_id} are gone."
    if os.path.exists(os.path.join(store.root, state_path(task_id))):
        message = f"The files of task {task_id} went back to an older version."
    way = f"`resume {task_id}` restores them."
    if found.is_stashed:
        way = (
            f"`git stash pop` brings them back. Or {way} "
            "To pop after that, first delete them again; then `resume`."
        )
    return Loss(task, copy, ArcError("lost_task", message, f"{way} {_WITHOUT_IT}"))


def losses(store: Store) -> list[Loss]:
    """Of the tasks taken up here."""
    return [loss for task_id in taken.read(store).ids if (loss := loss_of(store, task_id))]


def require_whole(store: Store, name: str | None) -> None:
    """Refuse a command if the task that it means is lost. Git-ignored notes are put back without a word."""
    may_be_meant = True
    for task_id in taken.read(store).ids:
        is_meant = may_be_meant if name is None else task_id.startswith(name.strip().lower() or "/")
        if loss := loss_of(store, task_id):
            if is_meant:
                raise loss.error
        elif os.path.exists(os.path.join(store.root, state_path(task_id))):
            may_be_meant = False
            put_back_start(store, task_id)


def put_back_start(store: Store, task_id: str) -> None:
    """What was dirty when the task began. `git clean -fdx` removes it even if the task was committed."""
    copy, path = copy_of(store), start_path(task_id)
    with suppress(ArcError):
        if copy and store.read(path, 0) is None and (text := copy.read_text(path, limits.STATE_BYTES)):
            store.save(path, text)


def refresh(store: Store, here: Iterable[Task]) -> None:
    """Copy what changed outside Arc's verbs, such as a plan that is being written."""
    for task in here:
        put_back_start(store, task.id)
        keep(store, task)


def _away_path(task_id: str) -> str:
    return f"{LOCAL}/away/{task_id}.json"
