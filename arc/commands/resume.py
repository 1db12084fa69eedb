"""`resume`: take a task up, and tell a new session all that it needs."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NotRequired, TypedDict, cast

from arc.changes.work import Work, note_arrival
from arc.commands import Line, caller, json_size, project_store, reply, success
from arc.commands.arguments import TaskArgument, TaskOption, either
from arc.commands.view import (
    MOST_PATHS,
    TaskView,
    choose_task,
    end_with_next,
    field,
    head_lines,
    next_lines,
    view_of,
)
from arc.gate import artifacts
from arc.rules import digest, limits
from arc.rules.errors import ArcError
from arc.rules.evidence import evidence_now
from arc.rules.scope import waves
from arc.rules.shapes import Comment, Criterion, Plan
from arc.rules.task import Task
from arc.rules.text import some
from arc.store import LOCAL, Store, rescue, tasks
from arc.store.editing import take_up
from arc.store.git import ask_git
from arc.store.index import list_tasks
from arc.store.state import state_path
from arc.store.tasks import other_worktrees, project_around


def _lines(view: "Briefing") -> Iterator[Line]:
    yield from head_lines(view)
    for criterion in view.get("criteria", []):
        check = f"  $ {criterion['check']}" if criterion["check"] else ""
        yield field("criterion", f"{criterion['id']} {criterion['text']}", ("quiet", check))
    if changed := view.get("changed"):
        yield field("changed", some(changed, MOST_PATHS))
    if "evidence" in view:
        yield field("evidence", view["evidence"])
    if rejection := view.get("rejection"):
        yield field("sent back", ("warn", rejection["reason"]))
        for comment in rejection["comments"]:
            yield field("", ("warn", f"{comment['place']}: {comment['text']}"))
    yield from next_lines(view)


def restore(store: Store, name: str | None) -> str | None:
    """Returns the name by which `resume` goes on."""
    if name is None:
        name = _task_around(store)
    if name is None and not tasks.read_taken(store).ids:  # a finished task may be lost
        name = next((loss.task.id for loss in rescue.losses(store)), None)
    _from_rescue_copy(store, name)
    if name:
        _from_another_worktree(store, name)
        _refuse_if_on_another_branch(store, name)
    return name


def _task_around(store: Store) -> str | None:
    """The one task that binds this worktree, if it has none of its own."""
    around = project_around(store)
    if around is None or tasks.read_taken(store).ids:
        return None
    ids = [task.id for task in tasks.taken_up(around)]
    return ids[0] if len(ids) == 1 else None


def _from_rescue_copy(store: Store, name: str | None) -> None:
    copy = rescue.copy_of(store)
    if copy is None:
        return
    for task_id in tasks.read_taken(store).ids if name is None else _matches(copy, name):
        if loss := rescue.loss_of(store, task_id):
            _bring(store, copy, loss.task)
        elif not rescue.ahead_of(store, copy, task_id):
            _bring_missing_artifacts(store, copy, task_id)


def _from_another_worktree(store: Store, name: str) -> None:
    """A task that is taken up here follows only the project around, where a person may have decided since."""
    around, ours = project_around(store), tasks.read_taken(store).ids
    for other in other_worktrees(store):
        for task_id in _matches(other, name):
            is_around = around is not None and other.root == around.root
            may_follow = task_id in tasks.read_taken(other).ids and (is_around or task_id not in ours)
            if may_follow and (task := rescue.ahead_of(store, other, task_id)):
                _bring(store, other, task)


def _refuse_if_on_another_branch(store: Store, name: str) -> None:
    copy = rescue.copy_of(store)
    for task_id in _matches(copy, name) if copy else ():
        if task_id not in store.task_ids():
            hint = f"Switch to its branch, which `git log --all --source -- {state_path(task_id)}` names."
            raise ArcError("no_such_task", f"Task {task_id} is on another branch, or in its stash.", hint)


def _matches(store: Store, name: str) -> list[str]:
    """The one id that starts with `name`, or none."""
    start = name.strip().lower()
    ids = [task_id for task_id in store.task_ids() if start and task_id.startswith(start)]
    return ids if len(ids) == 1 else []


def _bring(store: Store, source: Store, task: Task) -> None:
    with store.lock():
        if not rescue.ahead_of(store, source, task.id):
            return  # another process was first
        for path in rescue.pages_of(task):
            if _may_replace(store, path):
                _copy(store, source, path)
        _copy(store, source, state_path(task.id))  # last, so that a `resume` that was killed can be run again
        rescue.put_back_start(store, task.id)
        rescue.keep(store, task)


def _bring_missing_artifacts(store: Store, copy: Store, task_id: str) -> None:
    with suppress(ArcError):  # `resume` names a task that cannot be read
        task = tasks.read(store, task_id)
        for path in task.state["artifacts"].values() if task and not task.closed else ():
            if store.read(path, 0) is None:
                _copy(store, copy, path)


def _may_replace(store: Store, path: str) -> bool:
    """Only text that git has too, so that no one's writing is lost."""
    if not os.path.lexists(os.path.join(store.root, path)):
        return True
    blob = ask_git(store.root, "hash-object", "--", path)
    return b" blob " in ask_git(store.root, "cat-file", "--batch-check", stdin=blob)


def _copy(store: Store, source: Store, path: str) -> None:
    content = source.read(path, limits.STATE_BYTES)
    if content is not None:
        store.save(path, content.decode(errors="replace"))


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
    task = choose_task(store, restore(store, name))
    if not task.closed:
        note_arrival(store, task)
        task = _take_up(store, task.id)
    work = Work(store, task)
    briefing = cast(Briefing, view_of(store, task, work, client))
    if task.plan and not task.closed:
        _add_work(briefing, task, task.plan, work)
        briefing["writable"] = tasks.glance(store, task).writable.describe()
    if task.rejection:
        briefing["rejection"] = {
            "reason": task.rejection["reason"],
            "comments": task.rejection.get("comments", []),
        }
    return end_with_next(briefing)


def resume_in_pages(store: Store, name: str | None, client: str | None) -> Briefing:
    """For a model, whose replies are small: a long rejection comes a page to each call, round and round."""
    briefing = resume(store, name, client)
    if not client or "rejection" not in briefing or json_size(success(briefing)) <= limits.REPLY_BYTES:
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
    if json_size(rejection) <= _PAGE_BYTES:
        return [rejection]
    pages: list[Rejection] = [{"reason": part, "comments": []} for part in _parts(rejection["reason"])]
    for comment in rejection["comments"]:
        place = next(_parts(comment["place"], _PAGE_BYTES // 3))
        for number, text in enumerate(_parts(comment["text"], _PAGE_BYTES - json_size(place))):
            part: Comment = {"place": f"{place}, continued" if number else place, "text": text}
            if json_size([pages[-1], part]) > _PAGE_BYTES and any(pages[-1].values()):
                pages.append({"reason": "", "comments": []})
            pages[-1]["comments"].append(part)
    return pages


def _parts(text: str, most_bytes: int = _PAGE_BYTES) -> Iterator[str]:
    while json_size(text) > most_bytes:
        length = most_bytes
        while json_size(text[:length]) > most_bytes:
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


def _add_work(briefing: Briefing, task: Task, plan: Plan, work: Work) -> None:
    steps = {
        step["id"]: (step, number) for number, wave in enumerate(waves(plan["steps"]), 1) for step in wave
    }
    for shown in briefing["steps"]:
        step, wave = steps[shown["id"]]
        if not shown["done"]:
            shown.update({"text": step["text"], "files": step["files"], "wave": wave})
    briefing["criteria"] = plan["criteria"]
    briefing["changed"] = list(work.changes.files)
    briefing["evidence"] = _evidence(task, work)
    if work.changes.out_of_scope:
        briefing["out_of_scope"] = work.changes.out_of_scope


def _evidence(task: Task, work: Work) -> str:
    if not task.runs:
        return "none"
    evidence = evidence_now(task, work)
    if not all(one.result for one in evidence):
        return "out of date"
    failing = [one.check.name for one in evidence if one.fails]
    return f"failing: {', '.join(failing)}" if failing else "passed"


def command(name: TaskArgument = None, task: TaskOption = None) -> None:
    """Take a task up here, and print all that a new session needs.

    Example: arc resume a1b2
    """
    reply(resume_in_pages(project_store(), either(name, task), caller()), _lines)
