"""The start of a session or a turn: what the model is told of its task, and what Arc takes from the prompt."""

import re

from arc.checks import recover
from arc.clients import Client, Json, ways_to_approve
from arc.hook.guard import binding_of, store_of
from arc.hook.stop import Session
from arc.rules.requirements import next_action
from arc.rules.shapes import PLAN
from arc.rules.standing import Standing
from arc.rules.task import Task
from arc.rules.text import printable, some, within_bytes
from arc.store import Store, tasks
from arc.store.git import git_top

_NOTE_BYTES = 387
_MOST_TITLES = 3
# As it is typed, and as Copilot CLI passes it on.
_REQUESTS = (
    r"(?s)\s*[/$]arc:(?:plan|do)\s+(\S.*)",
    r'(?s)[^\n]*"/arc:(?:plan|do)" skill.*?\nARGUMENTS: (.*)\n</skill-context>\s*',
)
# Arc's own messages and the client's come as prompts too, and so does the word to go on.
_NO_INTERRUPTION = ("Arc: ", "<", "/arc:approve", "resume ")


def greet(store: Store, client: Client, event: str) -> Json:
    warning = " ".join(recover(store))  # a killed `verify` may have left a break in the code
    text = " ".join(filter(None, [warning and f"Arc: {warning}", session_note(store.root, client.name)]))
    return (client.context(event, text) if text else {}) | (client.message(warning) if warning else {})


def hear(session: Session, prompt: str) -> None:
    """Only a prompt that asks for Arc is kept, as any other must leave a project as it is."""
    store = session.store
    for pattern in _REQUESTS:
        # A new .arc/ in a folder that is no repository would claim the repositories below it.
        if (request := re.fullmatch(pattern, prompt)) and (store.exists or git_top(store.root)):
            tasks.offer_request(store, request[1])
    if not prompt.startswith(_NO_INTERRUPTION):
        session.hear_person()


def session_note(cwd: str, client: str) -> str | None:
    """For a model with no memory. It asks git nothing, so it gives no step that depends on the code."""
    _, open_tasks, lost, unreadable = binding_of(store_of(cwd))
    if lost:
        note = f"Arc: {next(iter(lost.values()))}"
    elif len(open_tasks) > 1:
        listed = [f'{task.id} "{_title(task, 37)}" ({standing.phase})' for task, standing in open_tasks]
        listed[_MOST_TITLES:] = [task.id for task, _ in open_tasks[_MOST_TITLES:]]
        note = (
            f"Arc tasks here: {some(listed)}. `resume` yours by its id for the next step; leave the others."
        )
    elif open_tasks:
        task, standing = open_tasks[0]
        note = f'Arc task {task.id} "{_title(task, 57)}", in {standing.phase}. '
        note += _next_step(task, standing, client)
    elif unreadable:
        note = f"Arc: {unreadable.message}"
    else:
        return None
    return within_bytes(printable(note), _NOTE_BYTES)


def _next_step(task: Task, standing: Standing, client: str) -> str:
    if standing.gate["name"] != PLAN:
        return "Call `resume` for the next step."
    step = f"`resume` gives the details. Next: {next_action(task, standing)['text']}"
    if standing.status == "waiting":
        step += f" {ways_to_approve(client, task.id)}"
    return step


def _title(task: Task, size: int) -> str:
    return within_bytes(printable(task.state["title"]), size)
