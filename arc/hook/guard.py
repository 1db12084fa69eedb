"""What the hook asks. It runs before every edit, so its usual path takes no lock and starts no process."""

import os
from typing import NamedTuple

from arc.model.errors import ArcError
from arc.model.records import PLAN
from arc.model.scope import is_reserved
from arc.model.standing import Standing
from arc.model.task import Task
from arc.model.text import printable, some
from arc.storage import config, rescue, taken, tasks
from arc.storage.checkout import tree_around
from arc.storage.files import git_top
from arc.storage.store import Store
from arc.storage.worktrees import project_around

_NOTE_BYTES = 390
_MOST_TITLES = 3
_NEEDS_TASK = (
    "Arc: this project allows edits only within a task. Start one: skill `do` if it is small, else `plan`."
)


class _Binding(NamedTuple):
    """The tasks that bind a checkout. A lost task binds as Arc last saw it."""

    store: Store
    open_tasks: list[tuple[Task, Standing]]
    lost: dict[str, ArcError]
    unreadable: ArcError | None = None


def judge_write(path: str) -> str | None:
    """Why the model may not write this file, or None if it may. A link counts as what it leads to."""
    real = os.path.realpath(path)
    own = _store_of(os.path.dirname(real))
    store, open_tasks, lost, unreadable = _binding(own)
    relative = os.path.relpath(real, own.root).replace(os.sep, "/")
    for task, standing in open_tasks:
        # The plan of a lost task, or its copy in a worktree, is not the one that Arc would read.
        is_at_home = store is own and task.id not in lost
        if standing.writable.allows(relative) and (is_at_home or not is_reserved(relative)):
            return None
    if unreadable:
        return printable(f"Arc denies edits: {unreadable.message} Tell the person. {unreadable.hint}")
    if not open_tasks:
        return _without_task(own)

    # Late, like the other imports here, as an edit that is allowed needs none of them.
    from arc.hook import denials, scratch

    ids = [task.id for task, _ in open_tasks]
    if not is_reserved(relative) and scratch.is_scratch(store, ids, real):
        return None
    start = f"Arc denies this edit of {relative}"
    if len(lost) == len(ids):
        return printable(f"{start}. {lost[ids[0]]}")
    reason = denials.why_not(relative, [pair for pair in open_tasks if pair[0].id not in lost])
    if store is not own:
        carry_on = (
            f"To carry the task on in this worktree, `resume {ids[0] if len(ids) == 1 else 'TASK'}` here."
        )
        if is_reserved(relative):
            reason = "this worktree has no task of its own."
        reason += f" {carry_on}"
    return printable(" ".join([f"{start}: {reason}", *map(str, lost.values())]))


def judge_command(command: str, cwd: str) -> str | None:
    if "arc" not in command.lower():
        return None

    from arc.hook.commands import persons_verb_in

    verb = persons_verb_in(command)
    if not verb:
        return None
    store = _store_of(cwd)
    binding = _binding(store)
    if not (binding.open_tasks or binding.unreadable or _without_task(store)):
        return None
    return f"Arc: `{verb}` is not yours to run. Only the person decides: stop and ask them."


def project_at(cwd: str) -> Store:
    """In a worktree that the project's tasks bind, a person's typed command is meant for those tasks."""
    store = _store_of(cwd)
    if project_around(store) is None:
        return store
    binding = _binding(store)
    return binding.store if binding.open_tasks else store


def waiting(cwd: str) -> list[str]:
    """The tasks taken up here that have been submitted and not changed since."""
    _, open_tasks, lost, _ = _taken_up(Store.find(cwd))
    return [task.id for task, standing in open_tasks if standing.status == "waiting" and task.id not in lost]


def session_note(cwd: str, client: str) -> str | None:
    """For a model with no memory. It asks git nothing, so it gives no step that depends on the code."""
    _, open_tasks, lost, unreadable = _binding(_store_of(cwd))
    if lost:
        note = f"Arc: {next(iter(lost.values()))}"
    elif len(open_tasks) > 1:
        listed = [f'{task.id} "{_title(task, 40)}" ({standing.phase})' for task, standing in open_tasks]
        listed[_MOST_TITLES:] = [task.id for task, _ in open_tasks[_MOST_TITLES:]]
        note = (
            f"Arc tasks here: {some(listed)}. `resume` yours by its id for the next step; leave the others."
        )
    elif open_tasks:
        task, standing = open_tasks[0]
        note = f'Arc task {task.id} "{_title(task, 60)}", in {standing.phase}. '
        note += _next_step(task, standing, client)
    elif unreadable:
        note = f"Arc: {unreadable.message}"
    else:
        return None
    return _within(printable(note), _NOTE_BYTES)


def _next_step(task: Task, standing: Standing, client: str) -> str:
    from arc.clients import people
    from arc.model.next_action import next_action

    if standing.gate["name"] != PLAN:
        return "Call `resume` for the next step."
    step = f"`resume` gives the details. Next: {next_action(task, standing)['text']}"
    if standing.status == "waiting":
        step += f" {people.ways_to_approve(client, task.id)}"
    return step


def _store_of(folder: str) -> Store:
    """As `Store.find`, but a worktree that lacks a monorepo package's .arc/ still has that package's store."""
    store = Store.find(folder)
    top = git_top(store.root)
    outer = tree_around(top) if top else None
    if not top or not outer:
        return store
    twin = Store.find(os.path.join(outer, os.path.relpath(os.path.realpath(folder), top)))
    root = os.path.normpath(os.path.join(top, os.path.relpath(twin.root, outer)))
    return Store(max(root, store.root, key=len)) if root.startswith(top) else store


def _binding(store: Store) -> _Binding:
    """A worktree inside the project's folder is bound by the project's tasks until it has its own."""
    own = _taken_up(store)
    around = None if own.open_tasks or own.unreadable else project_around(store)
    if around is None or taken.read(store).paused:
        return own
    outer = _binding(around)
    unfinished = [(task, standing) for task, standing in outer.open_tasks if not _is_closed(store, task.id)]
    return outer._replace(open_tasks=unfinished)


def _taken_up(store: Store) -> _Binding:
    open_tasks, lost, unreadable = [], {}, None
    try:
        ids = taken.read(store).ids
    except ArcError as error:
        return _Binding(store, [], {}, error)
    for task_id in ids:
        try:
            if loss := rescue.loss_of(store, task_id):
                lost[task_id] = loss.error
                open_tasks.append((loss.task, tasks.glance(loss.copy, loss.task)))
            elif (task := tasks.read(store, task_id)) and not task.closed:
                open_tasks.append((task, tasks.glance(store, task)))
        except ArcError as error:
            unreadable = unreadable or error
    return _Binding(store, open_tasks, lost, unreadable)


def _is_closed(store: Store, task_id: str) -> bool:
    try:
        task = tasks.read(store, task_id)
    except ArcError:
        return False
    return task is not None and task.closed


def _without_task(store: Store) -> str | None:
    """Why an edit is denied where no task is taken up, if it is."""
    if taken.read(store).paused:
        return None
    around = project_around(store)
    if around and not store.exists:
        return _without_task(around)
    try:
        return _NEEDS_TASK if config.requires_task(store) else None
    except ArcError as error:
        cause = f"Arc denies edits: this project's config asks for a task, and cannot be used. {error}"
        return printable(f"{cause} To work without Arc, the person runs `arc pause`.")


def _title(task: Task, size: int) -> str:
    return _within(printable(task.state["title"]), size)


def _within(text: str, size: int) -> str:
    encoded = text.encode()
    return text if len(encoded) <= size else encoded[: size - 3].decode(errors="ignore") + "…"
