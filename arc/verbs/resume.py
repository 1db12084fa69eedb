"""`resume`: take a task up, and tell a new session all that it needs."""

import json
from collections.abc import Iterator
from typing import NotRequired, TypedDict, cast

from arc.changes.code import TaskCode
from arc.changes.starts import note_arrival
from arc.gate import artifacts
from arc.model import digest, limits
from arc.model.events import Comment
from arc.model.evidence import evidence_now
from arc.model.plan import Criterion, Plan
from arc.model.task import Task
from arc.model.waves import waves
from arc.render import envelope
from arc.storage import rescue, tasks
from arc.storage.editing import take_up
from arc.storage.index import list_tasks
from arc.storage.store import LOCAL, Store
from arc.verbs.choose import choose
from arc.verbs.restore import restore
from arc.verbs.view import TaskView, end_with_next, view_of

_PAGE_BYTES = limits.REPLY_BYTES // 2  # the rest of a briefing has the other half


class Rejection(TypedDict):
    reason: str
    comments: list[Comment]
    page: NotRequired[str]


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


def in_pages(store: Store, briefing: Briefing) -> Briefing:
    """For a model, whose replies are small: a long rejection comes a page to each call, round and round."""
    if "rejection" not in briefing or envelope.size(envelope.success(briefing)) <= limits.REPLY_BYTES:
        return briefing
    pages = _pages(briefing["rejection"])
    if len(pages) == 1:
        return briefing
    path, key = f"{LOCAL}/pages/{briefing['id']}.json", digest.of_data(pages)
    last = store.read_own(path).get(key)
    number = last % len(pages) + 1 if isinstance(last, int) else 1
    store.save(path, json.dumps({key: number}), durable=False)
    briefing["rejection"] = {**pages[number - 1], "page": f"{number} of {len(pages)}"}
    if number < len(pages):
        text = f"The rejection has {len(pages)} pages. Before any work, `resume` again for page {number + 1}."
        briefing["next"] = {"actor": "agent", "verb": "resume", "text": text}
    else:
        text = "This is the rejection's last page; `resume` gives its first again."
        briefing["next"]["text"] = f"{text} {briefing['next']['text']}"
    return briefing


def _pages(rejection: Rejection) -> list[Rejection]:
    if envelope.size(rejection) <= _PAGE_BYTES:
        return [rejection]
    pages: list[Rejection] = [{"reason": part, "comments": []} for part in _parts(rejection["reason"])]
    for comment in rejection["comments"]:
        place = next(_parts(comment["place"], _PAGE_BYTES // 3))
        for number, text in enumerate(_parts(comment["text"], _PAGE_BYTES - envelope.size(place))):
            part: Comment = {"place": f"{place}, continued" if number else place, "text": text}
            if envelope.size([pages[-1], part]) > _PAGE_BYTES and any(pages[-1].values()):
                pages.append({"reason": "", "comments": []})
            pages[-1]["comments"].append(part)
    return pages


def _parts(text: str, most_bytes: int = _PAGE_BYTES) -> Iterator[str]:
    while envelope.size(text) > most_bytes:
        length = most_bytes
        while envelope.size(text[:length]) > most_bytes:
            length = length * 9 // 10
        yield text[:length]
        text = text[length:]
    yield text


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
