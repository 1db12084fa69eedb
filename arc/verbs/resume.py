"""`resume`: take a task up, and tell a new session all that it needs."""

from typing import NotRequired, TypedDict, cast

from arc.changes.code import TaskCode, note_arrival
from arc.gate import artifacts
from arc.model.events import Comment
from arc.model.evidence import evidence_now
from arc.model.plan import Criterion, Plan
from arc.model.task import Task
from arc.model.waves import waves
from arc.storage import rescue, tasks
from arc.storage.editing import take_up
from arc.storage.index import list_tasks
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.restore import restore
from arc.verbs.view import TaskView, end_with_next, view_of


class Rejection(TypedDict):
    reason: str
    comments: list[Comment]


class Briefing(TaskView):
    criteria: NotRequired[list[Criterion]]
    changed: NotRequired[list[str]]
    evidence: NotRequired[str]
    rejection: NotRequired[Rejection]


def resume(store: Store, name: str | None, client: str | None) -> Briefing:
    task = choose(store, restore(store, name))
    if not task.closed:
        note_arrival(store, task)
        task = _take_up(store, task.id)
    code = TaskCode(store, task)
    briefing = cast(Briefing, view_of(store, task, code, client))
    if task.plan and not task.closed:
        _add_work(briefing, task, task.plan, code)
        briefing["writable"] = tasks.glance(store, task).writable.describe()
    if task.rejection:
        briefing["rejection"] = {
            "reason": task.rejection["reason"],
            "comments": task.rejection.get("comments", []),
        }
    return end_with_next(briefing)


def _take_up(store: Store, task_id: str) -> Task:
    with store.lock():
        task = tasks.require_open(tasks.named(store, task_id))
        known = dict(task.state["artifacts"])
        for phase, path in known.items():
            if (text := task.approved_text(phase)) is not None and store.read(path, 0) is None:
                store.save(path, text)
        artifacts.lay_out(store, task)
        if task.state["artifacts"] != known:
            store.write_state(task.state)
        take_up(store, task.id)
        rescue.keep(store, task)
    list_tasks(store)
    return task


def _add_work(briefing: Briefing, task: Task, plan: Plan, code: TaskCode) -> None:
    steps = {
        step["id"]: (step, number) for number, wave in enumerate(waves(plan["steps"]), 1) for step in wave
    }
    for shown in briefing["steps"]:
        step, wave = steps[shown["id"]]
        if not shown["done"]:
            shown.update({"text": step["text"], "files": step["files"], "wave": wave})
    briefing["criteria"] = plan["criteria"]
    briefing["changed"] = list(code.changes.files)
    briefing["evidence"] = _evidence(task, code)
    if code.changes.out_of_scope:
        briefing["out_of_scope"] = code.changes.out_of_scope


def _evidence(task: Task, code: TaskCode) -> str:
    if not task.runs:
        return "none"
    evidence = evidence_now(task, code)
    if not all(one.result for one in evidence):
        return "out of date"
    failing = [one.check.name for one in evidence if one.fails]
    return f"failing: {', '.join(failing)}" if failing else "passed"
