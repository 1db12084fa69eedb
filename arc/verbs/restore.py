"""Bringing a task's files into this checkout for `resume`: from the rescue copy, or from another worktree."""

import os
from contextlib import suppress

from arc.model import limits
from arc.model.errors import ArcError
from arc.model.task import Task
from arc.storage import rescue, taken, tasks
from arc.storage.git import ask_git
from arc.storage.store import Store, state_path
from arc.storage.worktrees import other_worktrees, project_around


def restore(store: Store, name: str | None) -> str | None:
    """Returns the name by which `resume` goes on."""
    if name is None:
        name = _task_around(store)
    _from_rescue_copy(store, name)
    if name:
        _from_another_worktree(store, name)
        _refuse_if_on_another_branch(store, name)
    return name


def _task_around(store: Store) -> str | None:
    """The one task that binds this worktree, if it has none of its own."""
    around = project_around(store)
    if around is None or taken.read(store).ids:
        return None
    ids = [task.id for task in tasks.taken_up(around)]
    return ids[0] if len(ids) == 1 else None


def _from_rescue_copy(store: Store, name: str | None) -> None:
    copy = rescue.copy_of(store)
    if copy is None:
        return
    for task_id in taken.read(store).ids if name is None else _matches(copy, name):
        if loss := rescue.loss_of(store, task_id):
            _bring(store, copy, loss.task)
        elif not rescue.ahead_of(store, copy, task_id):
            _bring_missing_artifacts(store, copy, task_id)


def _from_another_worktree(store: Store, name: str) -> None:
    """A task that is taken up here follows only the project around, where a person may have decided since."""
    around, ours = project_around(store), taken.read(store).ids
    for other in other_worktrees(store):
        for task_id in _matches(other, name):
            is_around = around is not None and other.root == around.root
            may_follow = task_id in taken.read(other).ids and (is_around or task_id not in ours)
            if may_follow and (task := rescue.ahead_of(store, other, task_id)):
                _bring(store, other, task)


def _refuse_if_on_another_branch(store: Store, name: str) -> None:
    copy = rescue.copy_of(store)
    for task_id in _matches(copy, name) if copy else ():
        if task_id not in store.task_ids():
            hint = f"Switch to its branch, which `git log --all --source -- {state_path(task_id)}` names."
            raise ArcError("no_such_task", f"Task {task_id} is on another branch, or in its stash.", hint)


def _matches(store: Store, name: str) -> list[str]:
    """The one id that starts with `name`, or none."""
    start = name.strip().lower()
    ids = [task_id for task_id in store.task_ids() if start and task_id.startswith(start)]
    return ids if len(ids) == 1 else []


def _bring(store: Store, source: Store, task: Task) -> None:
    with store.lock():
        if not rescue.ahead_of(store, source, task.id):
            return  # another process was first
        for path in task.state["artifacts"].values():
            if _may_replace(store, path):
                _copy(store, source, path)
        _copy(store, source, state_path(task.id))  # last, so that a `resume` that was killed can be run again
        rescue.put_back_start(store, task.id)


def _bring_missing_artifacts(store: Store, copy: Store, task_id: str) -> None:
    with suppress(ArcError):  # `resume` names a task that cannot be read
        task = tasks.read(store, task_id)
        for path in task.state["artifacts"].values() if task and not task.closed else ():
            if store.read(path, 0) is None:
                _copy(store, copy, path)


def _may_replace(store: Store, path: str) -> bool:
    """Only text that git has too, so that no one's writing is lost."""
    if not os.path.lexists(os.path.join(store.root, path)):
        return True
    blob = ask_git(store.root, "hash-object", "--", path)
    return b" blob " in ask_git(store.root, "cat-file", "--batch-check", stdin=blob)


def _copy(store: Store, source: Store, path: str) -> None:
    content = source.read(path, limits.STATE_BYTES)
    if content is not None:
        store.save(path, content.decode(errors="replace"))
