"""What a command on one task answers."""

from typing import NotRequired, TypedDict

from arc.adapters import config
from arc.adapters.store import Store
from arc.core.config import rules_of
from arc.core.derive import Facts, Next, Standing, Status, derive, gate_digest
from arc.core.records import PLAN, Plan, Rules
from arc.core.task import Task
from arc.engine import tasks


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


def rules_for(store: Store, task: Task) -> Rules:
    """The approved rules; until there are any, those that the plan's approval would fix."""
    return task.rules or rules_of(config.load(store))


def plan_in_view(task: Task) -> Plan | None:
    submitted = task.submission if task.submission and task.submission["phase"] == PLAN else None
    return task.plan or (submitted.get("plan") if submitted else None)


def stand(store: Store, task: Task, client: str | None) -> tuple[Standing, Facts]:
    """Where a task stands, with the code taken into account."""
    if task.closed:
        return tasks.glance(store, task), Facts({})

    from arc.engine.look import Look

    facts = Look(store, task).facts(client)
    return derive(task, facts), facts


def view(store: Store, task: Task, client: str | None) -> TaskView:
    return view_of(store, task, *stand(store, task, client))


def view_of(store: Store, task: Task, standing: Standing, facts: Facts) -> TaskView:
    plan, done = plan_in_view(task), task.done_steps
    result: TaskView = {
        "id": task.id,
        "title": task.state["title"],
        "workflow": task.state["workflow"],
        "phase": standing.phase,
        "status": standing.status,
        "artifacts": task.state["artifacts"],
        "steps": [{"id": s["id"], "done": s["id"] in done} for s in (plan["steps"] if plan else [])],
        "next": standing.next,
    }
    if standing.status == "waiting" and facts.code:
        result["gate"] = standing.gate["name"]
        result["digest"] = gate_digest(task, standing.gate, facts, rules_for(store, task))
        result["out_of_scope"] = facts.code.changes.out_of_scope
    elif standing.status == "working" and task.phase["guidance"]:
        result["guidance"] = task.phase["guidance"]
    result["next"] = result.pop("next")  # type: ignore[misc]  # every answer ends with it
    return result
