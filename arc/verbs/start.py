"""Starting a task, and taking one up again."""

import uuid
from typing import NotRequired, TypedDict, cast

from arc.changes import code as look
from arc.changes import git
from arc.changes.tree import Tree
from arc.gate import artifacts
from arc.model import digest, limits
from arc.model.errors import ArcError
from arc.model.plan import Criterion
from arc.model.records import STATE_VERSION, Comment, State
from arc.model.requirements import Code, label, present_run
from arc.model.task import Task
from arc.model.text import folded, slug_of
from arc.model.waves import waves
from arc.storage import rescue, tasks, workflows
from arc.storage.editing import new_event, take_up
from arc.storage.index import list_tasks
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.restore import restore
from arc.verbs.view import TaskView, view, view_of


class Rejection(TypedDict):
    reason: str
    comments: list[Comment]


class Briefing(TaskView):
    """A task view with all that a new session needs."""

    criteria: NotRequired[list[Criterion]]
    writable: NotRequired[list[str]]
    changed: NotRequired[list[str]]
    evidence: NotRequired[str]
    rejection: NotRequired[Rejection]


def new(store: Store, title: str, workflow: str, slug: str | None, client: str | None) -> TaskView:
    title = " ".join(title.split())
    if not title or len(title) > limits.TITLE_CHARACTERS:
        message = f"A title has 1 to {limits.TITLE_CHARACTERS} characters; this one has {len(title)}."
        raise ArcError("invalid_title", message, "Give a short title, and put the rest in the plan.")
    if slug is not None and slug_of(slug) != folded(slug).replace("_", "-").replace(" ", "-"):
        message = "A slug is up to 40 letters, digits and single hyphens."
        raise ArcError("invalid_slug", message, f"Use `{slug_of(slug)}`, or leave it out.")

    definition, tree = workflows.load(store, folded(workflow)), Tree(store.root)
    state: State = {
        "version": STATE_VERSION,
        "id": uuid.uuid4().hex[:8],
        "title": title,
        "slug": slug_of(slug or title),
        "workflow": folded(workflow),
        "phase": definition["phases"][0]["name"],
        "artifacts": {},
        "history": [],
        "definition": definition,
        "kept": {},
    }
    if store.read_state(state["id"]):
        return new(store, title, workflow, slug, client)
    task = Task(state)
    head, who = tree.git.head if tree.git else None, git.user(store.root)
    task.record({**new_event("initialized", state["phase"]), "by": who, "head": head})
    artifacts.lay_out(store, task)
    look.note_start(store, task.id, tree, began_here=True)
    with store.lock():
        take_up(store, task.id)  # first, so that no task of this checkout is ever without its gates
        store.write_state(state)
        rescue.keep(store, task)
    list_tasks(store)
    return view(store, task, client)


def resume(store: Store, name: str | None, client: str | None) -> Briefing:
    task = choose(store, restore(store, name))
    if not task.closed:
        look.note_arrival(store, task)
        with store.lock():
            task = tasks.require_open(tasks.named(store, task.id))
            known = dict(task.state["artifacts"])
            _restore_missing(store, task)
            artifacts.lay_out(store, task)
            if task.state["artifacts"] != known:
                store.write_state(task.state)
            take_up(store, task.id)
            rescue.keep(store, task)
        list_tasks(store)
    return _briefing(store, task, client)


def _restore_missing(store: Store, task: Task) -> None:
    for name, path in task.state["artifacts"].items():
        text = (
            digest.kept(task.state, task.approvals[name].get("artifact")) if name in task.approvals else None
        )
        if text is not None and store.read(path, 0) is None:
            store.save(path, text)


def _briefing(store: Store, task: Task, client: str | None) -> Briefing:
    standing, code = tasks.glance(store, task), look.TaskCode(store, task)
    briefing = cast(Briefing, view_of(store, task, code, client))
    if task.plan and not task.closed:
        steps = {
            step["id"]: (step, n) for n, wave in enumerate(waves(task.plan["steps"]), 1) for step in wave
        }
        for shown in briefing["steps"]:
            step, wave = steps[shown["id"]]
            if not shown["done"]:
                shown.update({"text": step["text"], "files": step["files"], "wave": wave})
        briefing["criteria"] = task.plan["criteria"]
        briefing["writable"] = standing.writable.describe()
        briefing["changed"] = list(code.changes.files)
        briefing["evidence"] = _evidence(task, code)
        if code.changes.out_of_scope:
            briefing["out_of_scope"] = code.changes.out_of_scope
    if sent_back := task.rejection:
        briefing["rejection"] = {
            "reason": sent_back.get("reason", ""),
            "comments": sent_back.get("comments", []),
        }
    briefing["next"] = briefing.pop("next")  # type: ignore[misc]
    return briefing


def _evidence(task: Task, code: Code) -> str:
    run = present_run(task, code)
    if run is None:
        return "out of date" if task.runs else "none"
    failed = [label(result) for result in run["results"] if result["exit"] != 0]
    return f"failing: {', '.join(failed)}" if failed else "passed"
