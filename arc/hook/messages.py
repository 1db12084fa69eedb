"""What the hook tells a model: which task is taken up here, and why an edit is denied."""

from arc.clients import ways_to_approve
from arc.hook.guard import binding_of, store_of
from arc.rules.requirements import next_action
from arc.rules.scope import Scope, is_reserved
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


_MOST_TASKS = 3


def why_not(path: str, open_tasks: list[tuple[Task, Standing]]) -> str:
    """Arc cannot tell which task the agent works on. It names the one whose plan has the file, or else each."""
    owners = [(task, standing) for task, standing in open_tasks if _is_planned(path, task)]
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


def _is_planned(path: str, task: Task) -> bool:
    return bool(_phases_that_write(path, task)) or _is_submitted(path, task)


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
        return f"task {task.id} is not as it was approved. {next_action(task, standing)['text']}"
    if task.plan is None:
        return f"task {task.id} has no approved plan. Next: {next_action(task, standing)['text']}"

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
