"""May the model write this file, or run this command? And if not, why?

This runs before every edit, so it takes no lock, and imports late what only some edits need.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from arc.rules.errors import ArcError
from arc.rules.scope import Scope, is_reserved
from arc.rules.shapes import PLAN
from arc.rules.standing import Standing
from arc.rules.task import Task
from arc.rules.text import printable, some
from arc.store import Store, tasks
from arc.store.git import ask_git, git_top, tree_around, upward
from arc.store.tasks import SCRATCH, project_around

_MOST_TASKS = 3
_MOST_SCRATCH_BYTES = 1024 * 1024
# A client's local settings are often ignored too, and can turn its hooks off.
_SETTINGS = r"(?i)(?:^|/)\.[^/]+/(?:settings|hooks|config)[./]"
_NEEDS_TASK = (
    "Arc: this project allows edits only within a task. Start one: skill `do` if it is small, else `plan`."
)


class Binding(NamedTuple):
    """The tasks that bind a checkout. A lost task binds as Arc last saw it."""

    store: Store
    open_tasks: list[tuple[Task, Standing]]
    lost: dict[str, ArcError]
    unreadable: ArcError | None = None


def judge_write(path: str) -> str | None:
    """Why the model may not write this file, or None if it may. A link counts as what it leads to."""
    real = os.path.realpath(path)
    own = store_of(os.path.dirname(real))
    store, open_tasks, lost, unreadable = binding_of(own)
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

    ids = [task.id for task, _ in open_tasks]
    if not is_reserved(relative) and _is_scratch(store, ids, real):
        return None
    start = f"Arc denies this edit of {relative}"
    if len(lost) == len(ids):
        return printable(f"{start}. {lost[ids[0]]}")
    reason = _why_not(relative, [pair for pair in open_tasks if pair[0].id not in lost])
    if store is not own:
        if is_reserved(relative):
            reason = "this worktree has no task of its own."
        reason += f" To carry the task on in this worktree, `resume {'TASK' if ids[1:] else ids[0]}` here."
    return printable(" ".join([f"{start}: {reason}", *map(str, lost.values())]))


def judge_command(command: str, cwd: str) -> str | None:
    if "arc" not in command.lower():
        return None

    from arc.hook.commands import persons_verb_in

    verb = persons_verb_in(command)
    if not verb or not is_at_work(cwd):
        return None
    return f"Arc: `{verb}` is not yours to run. Only the person decides: stop and ask them."


def is_at_work(folder: str) -> bool:
    """Are edits there held to anything? It never raises: in doubt, they are wherever there is a .arc/."""
    try:
        store = store_of(folder)
        binding = binding_of(store)
        return bool(binding.open_tasks or binding.unreadable or _without_task(store))
    except Exception:
        return any(os.path.isdir(os.path.join(above, ".arc")) for above in upward(folder))


def project_at(cwd: str) -> Store:
    """In a worktree that the project's tasks bind, a person's typed command is meant for those tasks."""
    store = store_of(cwd)
    if project_around(store) is None:
        return store
    binding = binding_of(store)
    return binding.store if binding.open_tasks else store


def waiting_tasks(cwd: str) -> list[str]:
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
    if around is None or tasks.read_taken(store).paused:
        return own
    outer = binding_of(around)
    unfinished = [(task, standing) for task, standing in outer.open_tasks if not _is_closed(store, task.id)]
    return outer._replace(open_tasks=unfinished)


def _taken_up(store: Store) -> Binding:
    open_tasks, lost, unreadable = [], {}, None
    try:
        ids = tasks.read_taken(store).ids
    except ArcError as error:
        return Binding(store, [], {}, error)
    for task_id in ids:
        from arc.store import rescue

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


def _without_task(store: Store) -> str | None:
    """Why an edit is denied where no task is taken up, if it is."""
    if tasks.read_taken(store).paused:
        return None
    around = project_around(store)
    if around and not store.exists:
        return _without_task(around)

    from arc.store.settings import requires_task

    try:
        return _NEEDS_TASK if requires_task(store) else None
    except ArcError as error:
        cause = f"Arc denies edits: this project's config asks for a task, and cannot be used. {error}"
        return printable(f"{cause} To work without Arc, the person runs `arc pause`.")


def _is_scratch(store: Store, owners: list[str], real: str) -> bool:
    """`owners` are the tasks taken up. When they are over, what they made is guarded like any other file."""
    marks = [os.fsencode(f"{owner} {real}") + b"\0" for owner in owners]
    if os.path.lexists(real):
        with suppress(ArcError):
            made = store.read(SCRATCH, _MOST_SCRATCH_BYTES) or b""
            return any(mark in made for mark in marks)
        return False

    top = git_top(os.path.dirname(real))
    if top is None:
        return False
    path = os.path.relpath(real, top).replace(os.sep, "/")
    if re.search(_SETTINGS, path):
        return False
    if not ask_git(top, "check-ignore", "--stdin", "-z", stdin=os.fsencode(f"./{path}\0")):
        return False
    with suppress(ArcError, OSError), open(store.locate_own(SCRATCH), "ab") as file:
        file.write(b"".join(marks))  # one append, so hooks that run side by side need no lock
    return True


def _why_not(path: str, open_tasks: list[tuple[Task, Standing]]) -> str:
    """Arc cannot tell which task the agent works on. It names the one whose plan has the file, or else each."""
    owners = [
        pair for pair in open_tasks if _phases_that_write(path, pair[0]) or _is_submitted(path, pair[0])
    ]
    meant = sorted(owners or open_tasks, key=lambda pair: pair[1].waits_for is not None)
    if is_reserved(path) and not owners:
        own = some([file for _, standing in meant for file in standing.writable.artifacts]) or "none"
        return f"it is one of Arc's or git's own files. Of those you may write only: {own}. Use Arc's verbs."
    if len(meant) == 1:
        return _reason(path, *meant[0])
    reasons = [f"- {task.state['title'][:40]}: {_reason(path, task, standing)}" for task, standing in meant]
    if rest := meant[_MOST_TASKS:]:
        reasons[_MOST_TASKS:] = [f"- Also {some([task.id for task, _ in rest])}: see `resume`."]
    return "\n".join(["no task taken up here allows it. Follow the line for your task.", *reasons])


def _phases_that_write(path: str, task: Task) -> list[str]:
    if task.plan is None:
        return []
    return [
        name for name, phase in task.phases.items() if Scope.of(phase, task.plan, task.rules).allows(path)
    ]


def _is_submitted(path: str, task: Task) -> bool:
    """Is it in a plan that has yet to be approved?"""
    plan = task.submission.get("plan") if task.submission else None
    return plan is not None and Scope(["steps", "docs"], plan).allows(path)


def _reason(path: str, task: Task, standing: Standing) -> str:
    plan_file = task.state["artifacts"].get(PLAN)
    if standing.waits_for and task.plan:
        return f"task {task.id} is queued behind task {standing.waits_for}, which must be done first."
    if standing.status == "waiting" and standing.gate["name"] == PLAN:
        if task.plan is None:
            return f"the plan of task {task.id} waits for the person's approval. Stop and ask them."
        if _is_submitted(path, task) and not _phases_that_write(path, task):
            return (
                f"the amendment of task {task.id} that adds it waits for the person. "
                "Meanwhile, work on the approved files can go on."
            )
    elif standing.status == "stale" or standing.gate["name"] != task.phase["name"]:
        return f"task {task.id} is not as it was approved. `resume` gives the next step."
    if task.plan is None:
        return f"task {task.id} has no approved plan. Finish {plan_file}, then `submit`."

    phases = _phases_that_write(path, task)
    if not phases and plan_file is None:
        way = "A follow-up keeps its task's scope. For a wider one, `reopen plan`."
    elif not phases:
        way = f"If the work needs it, add it to a step's `files` in {plan_file}, change nothing else, and `submit`."
    elif task.position(phases[-1]) > task.position(standing.phase):
        way = f"Leave it for the {phases[-1]} phase."
    else:
        way = f"To change it, `reopen {phases[-1]}`."
    allowed = some(standing.writable.describe()) or "no code"
    return f"in {standing.phase}, task {task.id} may change only {allowed}. {way}"
