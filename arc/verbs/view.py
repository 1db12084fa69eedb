"""What a command on one task answers."""

from typing import NotRequired, TypedDict

from arc.changes.code import TaskCode
from arc.clients import people
from arc.model.next_action import Next, next_action
from arc.model.plan import Plan
from arc.model.records import PLAN
from arc.model.standing import Status, gate_digest, standing_of
from arc.model.task import Task
from arc.storage import config, tasks
from arc.storage.store import Store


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
    guidance: NotRequired[str]
    next: Next


def plan_in_view(task: Task) -> Plan | None:
    submitted = task.submission if task.submission and task.submission["phase"] == PLAN else None
    return task.plan or (submitted.get("plan") if submitted else None)


def view(store: Store, task: Task, client: str | None) -> TaskView:
    return view_of(store, task, TaskCode(store, task), client)


def view_of(store: Store, task: Task, code: TaskCode | None, client: str | None) -> TaskView:
    standing = standing_of(task, tasks.glance(store, task).artifacts, code)
    plan, done = plan_in_view(task), task.done_steps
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
    if standing.status == "waiting" and client:
        result["next"]["text"] += f" {people.ways_to_approve(client, task.id)}"
    if standing.status == "waiting" and code:
        result["gate"] = standing.gate["name"]
        result["digest"] = gate_digest(
            task, standing.gate, standing.artifacts, code, config.rules_for(store, task)
        )
        result["out_of_scope"] = code.changes.out_of_scope
    elif standing.status == "working" and task.phase["guidance"]:
        result["guidance"] = task.phase["guidance"]
    result["next"] = result.pop("next")  # type: ignore[misc]  # every answer ends with it
    return result
