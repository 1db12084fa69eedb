"""What the hook asks. It runs before every edit, so it takes no lock, starts no process and writes nothing."""

import os

from arc.clients import people
from arc.model.errors import ArcError
from arc.model.next_action import next_action
from arc.model.records import PLAN
from arc.model.scope import Scope, is_reserved
from arc.model.standing import Standing
from arc.model.task import Task
from arc.model.text import printable, some
from arc.storage import config, taken, tasks
from arc.storage.store import Store

_NOTE_BYTES = 390


def judge_write(path: str) -> str | None:
    """Why the model may not write this file, or None if it may. A link counts as what it leads to."""
    real = os.path.realpath(path)
    store = Store.find(os.path.dirname(real))
    if not store.exists:
        return None
    relative = os.path.relpath(real, store.root).replace(os.sep, "/")
    held, unreadable = _held(store)
    if any(standing.writable.allows(relative) for _, standing in held):
        return None
    if unreadable:
        return printable(f"Arc denies edits: {unreadable.message} Tell the person. {unreadable.hint}")
    if held:
        return printable(_why_not(relative, *held[0]))
    if _needs_task(store):
        return "Arc: this project allows edits only within a task. Start one: skill `do` if it is small, else `plan`."
    return None


def judge_command(command: str, cwd: str) -> str | None:
    verb = people.persons_verb_in(command)
    store = Store.find(cwd) if verb else None
    if not store or not store.exists or not (any(_held(store)) or _needs_task(store)):
        return None
    return f"Arc: `{verb}` is not yours to run. Only the person decides: stop and ask them."


def waiting(cwd: str) -> list[str]:
    """The tasks taken up here that have been submitted and not changed since."""
    return [task.id for task, standing in _held(Store.find(cwd))[0] if standing.status == "waiting"]


def session_note(cwd: str, client: str) -> str | None:
    store = Store.find(cwd)
    held, unreadable = _held(store)
    if not held:
        return printable(f"Arc: {unreadable.message}"[:120]) if unreadable else None

    from arc.verbs.view import view, view_of

    task = held[0][0]
    try:
        shown = view(store, task, client)
    except ArcError:
        shown = view_of(store, task, None, client)
    others = f" (+{len(held) - 1} more)" if held[1:] else ""
    title = _within(printable(task.state["title"]), 60)
    start = f'Arc task {task.id} "{title}"{others}: {shown["phase"]}, {shown["status"]}. `resume` gives the details.'
    return _within(printable(f"{start} Next: {shown['next']['text']}"), _NOTE_BYTES)


def _held(store: Store) -> tuple[list[tuple[Task, Standing]], ArcError | None]:
    held, unreadable = [], None
    try:
        ids = taken.read(store).ids
    except ArcError as error:
        return [], error
    for task_id in ids:
        try:
            if (task := tasks.read(store, task_id)) and not task.closed:
                held.append((task, tasks.glance(store, task)))
        except ArcError as error:
            unreadable = unreadable or error
    return held, unreadable


def _needs_task(store: Store) -> bool:
    return config.requires_task(store) and not taken.read(store).paused


def _why_not(path: str, task: Task, standing: Standing) -> str:
    start = f"Arc denies this edit of {path}:"
    if is_reserved(path):
        own = some(standing.writable.artifacts) or "none"
        return f"{start} it is one of Arc's or git's own files. Of those you may write only: {own}. Use Arc's verbs."
    if standing.status == "waiting" and standing.gate["name"] == PLAN:
        return f"{start} the plan of task {task.id} waits for the person's approval. Stop and ask them."
    if standing.status == "stale" or standing.gate is not task.phase:
        return f"{start} task {task.id} is not as it was approved. {next_action(task, standing)['text']}"
    if task.plan is None:
        return f"{start} task {task.id} has no approved plan. Next: {next_action(task, standing)['text']}"
    allowed = some(standing.writable.describe()) or "no code"
    phases = list(task.phases.values())
    fitting = [p["name"] for p in phases if Scope.of(p, task.plan, task.rules).allows(path)]
    if not fitting:
        remedy = f"If the work needs it, add it to {task.state['artifacts'].get(PLAN)} and `submit`."
    elif task.position(fitting[-1]) > task.position(standing.phase):
        remedy = f"Leave it for the {fitting[-1]} phase."
    else:
        remedy = f"To change it, `reopen {fitting[-1]}`."
    return f"{start} in {standing.phase}, task {task.id} may change only {allowed}. {remedy}"


def _within(text: str, size: int) -> str:
    encoded = text.encode()
    return text if len(encoded) <= size else encoded[: size - 3].decode(errors="ignore") + "…"
