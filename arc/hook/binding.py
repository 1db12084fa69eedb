"""Which project a folder belongs to, and which tasks bind it. Usually no process is started to tell."""

import os
from typing import NamedTuple

from arc.model.errors import ArcError
from arc.model.standing import Standing
from arc.model.task import Task
from arc.storage import rescue, taken, tasks
from arc.storage.checkout import tree_around
from arc.storage.files import git_top
from arc.storage.store import Store
from arc.storage.worktrees import project_around


class Binding(NamedTuple):
    """The tasks that bind a checkout. A lost task binds as Arc last saw it."""

    store: Store
    open_tasks: list[tuple[Task, Standing]]
    lost: dict[str, ArcError]
    unreadable: ArcError | None = None


def project_at(cwd: str) -> Store:
    """In a worktree that the project's tasks bind, a person's typed command is meant for those tasks."""
    store = store_of(cwd)
    if project_around(store) is None:
        return store
    binding = binding_of(store)
    return binding.store if binding.open_tasks else store


def waiting(cwd: str) -> list[str]:
    """The tasks taken up here that have been submitted and not changed since."""
    _, open_tasks, lost, _ = _taken_up(Store.find(cwd))
    return [task.id for task, standing in open_tasks if standing.status == "waiting" and task.id not in lost]


def store_of(folder: str) -> Store:
    """As `Store.find`, but a worktree that lacks a monorepo package's .arc/ still has that package's store."""
    store = Store.find(folder)
    top = git_top(store.root)
    outer = tree_around(top) if top else None
    if not top or not outer:
        return store
    twin = Store.find(os.path.join(outer, os.path.relpath(os.path.realpath(folder), top)))
    root = os.path.normpath(os.path.join(top, os.path.relpath(twin.root, outer)))
    return Store(max(root, store.root, key=len)) if root.startswith(top) else store


def binding_of(store: Store) -> Binding:
    """A worktree inside the project's folder is bound by the project's tasks until it has its own."""
    own = _taken_up(store)
    around = None if own.open_tasks or own.unreadable else project_around(store)
    if around is None or taken.read(store).paused:
        return own
    outer = binding_of(around)
    unfinished = [(task, standing) for task, standing in outer.open_tasks if not _is_closed(store, task.id)]
    return outer._replace(open_tasks=unfinished)


def _taken_up(store: Store) -> Binding:
    open_tasks, lost, unreadable = [], {}, None
    try:
        ids = taken.read(store).ids
    except ArcError as error:
        return Binding(store, [], {}, error)
    for task_id in ids:
        try:
            if loss := rescue.loss_of(store, task_id):
                lost[task_id] = loss.error
                open_tasks.append((loss.task, tasks.glance(loss.copy, loss.task)))
            elif (task := tasks.read(store, task_id)) and not task.closed:
                open_tasks.append((task, tasks.glance(store, task)))
        except ArcError as error:
            unreadable = unreadable or error
    return Binding(store, open_tasks, lost, unreadable)


def _is_closed(store: Store, task_id: str) -> bool:
    try:
        task = tasks.read(store, task_id)
    except ArcError:
        return False
    return task is not None and task.closed
