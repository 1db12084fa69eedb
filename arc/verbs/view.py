"""What a command on one task answers."""

from typing import NotRequired, TypedDict, TypeVar, cast

from arc.changes.code import TaskCode
from arc.changes.origins import TRUNKS
from arc.checks import breaks, jobs
from arc.clients import people
from arc.gate.gate import Gate
from arc.model.errors import ArcError
from arc.model.events import Concern
from arc.model.next_action import Next, next_action
from arc.model.plan import Plan
from arc.model.records import PLAN
from arc.model.standing import Status
from arc.model.task import Task
from arc.storage import tasks
from arc.storage.checkout import head_name
from arc.storage.store import Store, state_path


class StepView(TypedDict):
    id: str
    done: bool
    text: NotRequired[str]
    files: NotRequired[list[str]]
    wave: NotRequired[int]


class TaskView(TypedDict):
    id: str
    title: str
    workflow: str
    phase: str
    status: Status
    artifacts: dict[str, str]
    steps: list[StepView]
    gate: NotRequired[str]
    digest: NotRequired[str]
    out_of_scope: NotRequired[list[str]]
    concerns: NotRequired[list[Concern]]
    writable: NotRequired[list[str]]
    guidance: NotRequired[str]
    notes: NotRequired[list[str]]
    next: Next


View = TypeVar("View", bound=TaskView)


def view(store: Store, task: Task, client: str | None) -> TaskView:
    return view_of(store, task, TaskCode(store, task), client)


def view_of(store: Store, task: Task, code: TaskCode | None, client: str | None) -> TaskView:
    """Without `code`, git is not asked."""
    if breaks.in_progress(store):  # the work tree is not the task's work just now
        code = None
    gate = Gate(store, task, code) if code and not task.closed else None
    standing = gate.standing if gate else tasks.glance(store, task)
    plan, done = task.latest_plan, task.done_steps
    result: TaskView = {
        "id": task.id,
        "title": task.state["title"],
        "workflow": task.state["workflow"],
        "phase": standing.phase,
        "status": standing.status,
        "artifacts": task.state["artifacts"],
        "steps": [{"id": s["id"], "done": s["id"] in done} for s in (plan["steps"] if plan else [])],
        "next": next_action(task, standing, code, for_agent=bool(client)),
    }
    if standing.status == "waiting" and gate:
        result["gate"] = gate.name
        result["digest"] = gate.digest
        result["out_of_scope"] = gate.code.changes.out_of_scope
        result["concerns"] = gate.concerns.shown
        result["next"]["text"] += _ways_to_decide(gate, client)
    elif standing.status == "working":
        if task.plan and task.events[-1]["kind"] in ("approved", "passed", "reopened"):  # it has just begun
            result["writable"] = standing.writable.describe()
        if task.phase["guidance"]:
            result["guidance"] = task.phase["guidance"]
    if command := jobs.running(store, task.id):
        text = f"The checks are running: {command}. `verify --needed` waits for them."
        result["next"] = {"actor": "agent", "verb": "verify", "text": text}
    if gate and (note := note_on_branch(task, gate.code) or _note_on_queue(store, task)):
        result["notes"] = [note]
    return end_with_next(result)


def end_with_next(answer: View) -> View:
    """What a model reads last, it is likeliest to follow."""
    return cast(
        View, {**{key: value for key, value in answer.items() if key != "next"}, "next": answer["next"]}
    )


def plan_in_force(store: Store, task: Task, client: str | None) -> Plan:
    """The approved plan, if work may be done under it now."""
    standing = tasks.glance(store, task)
    as_approved = standing.gate is task.phase or (standing.gate["name"], standing.status) == (PLAN, "waiting")
    if task.plan and as_approved and standing.status != "stale" and not standing.waits_for:
        return task.plan
    hint = view(store, task, client)["next"]["text"]
    if task.plan is None:
        raise ArcError("not_approved", f"The plan of task {task.id} is not approved.", hint)
    if standing.waits_for:
        raise ArcError(
            "queued", f"Task {task.id} comes after task {standing.waits_for}, which is not done.", hint
        )
    raise ArcError("stale", f"Task {task.id} is not as it was approved.", hint)


def _ways_to_decide(gate: Gate, client: str | None) -> str:
    ways = f" {people.ways_to_approve(client, gate.task.id)}" if client else ""
    if gate.name == PLAN and gate.worth_granting:
        ways += f" With `--through {gate.worth_granting[-1]}`, only a concern stops it again."
    return ways


def _note_on_queue(store: Store, task: Task) -> str | None:
    if task.after and task.after not in store.task_ids():
        return f"It comes after task {task.after}, which is not on this branch. Merge that first, if this needs it."
    return None


def note_on_branch(task: Task, code: TaskCode) -> str | None:
    """It is usual to start a task on the trunk and then branch off, and so is a new branch for a queued task."""
    git, home = code.tree.git, task.branch
    if not git or not home or task.after or home in TRUNKS or head_name(git.top) in (home, ""):
        return None
    if not git.commit(f"refs/heads/{home}") or not code.tree.is_dirty(state_path(task.id)):
        return None
    return (
        f"This task belongs to the branch {home}. Switch back to go on with it; a commit here would move it."
    )
