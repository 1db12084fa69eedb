"""What a new session is told: which task is taken up here, and what comes next."""

from arc.clients import ways_to_approve
from arc.hook.guard import binding_of, store_of
from arc.rules.requirements import next_action
from arc.rules.shapes import PLAN
from arc.rules.standing import Standing
from arc.rules.task import Task
from arc.rules.text import printable, some, within_bytes

_NOTE_BYTES = 387
_MOST_TITLES = 3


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
