"""The agent's verbs between gates: marking steps, running the checks, going back."""

from collections.abc import Callable, Sequence
from typing import NotRequired, TypedDict, cast

from arc.changes import git
from arc.changes.code import TaskCode
from arc.changes.tree import counts
from arc.checks import running as checks
from arc.model import kept
from arc.model.errors import ArcError
from arc.model.plan import Plan
from arc.model.records import Event
from arc.model.requirements import commands, label
from arc.model.results import Result
from arc.model.scope import Scope
from arc.model.task import Task, step_digest
from arc.model.text import folded, some, suggestion
from arc.storage import config, tasks
from arc.storage.editing import editing, new_event
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, view

Progress = Callable[[int, int, str, Result | None], None]
"""Called before each check with its number, their count and its command; then again with its result."""
_OUTPUT_IN_REPLY = 2_400  # bytes, shared by the failed checks


class CheckView(TypedDict):
    ids: list[str]
    passed: bool
    seconds: float
    command: NotRequired[str]


class Verified(TaskView):
    checks: list[CheckView]


def step(store: Store, name: str | None, steps: Sequence[str], client: str | None) -> TaskView:
    with editing(store, choose(store, name).id) as task:
        known = {folded(step["id"]): step for step in _approved_plan(store, task, client)["steps"]}
        asked = [word for text in steps for word in text.replace(",", " ").split()]
        unknown = [word for word in asked if folded(word) not in known]
        if unknown or not asked:
            message = f"The approved plan has no step {some(unknown)}." if unknown else "No step was named."
            raise ArcError(
                "unknown_step", message, f"Its steps: {some([s['id'] for s in known.values()], 20)}."
            )
        chosen = [known[folded(word)] for word in asked]
        marked = {step["id"]: step_digest(step) for step in chosen if step["id"] not in task.done_steps}
        if marked:
            task.record({**new_event("steps done", task.phase["name"]), "steps": marked})
    return view(store, task, client)


def verify(store: Store, name: str | None, client: str | None, progress: Progress | None = None) -> Verified:
    task = tasks.require_open(choose(store, name))
    planned = commands(_approved_plan(store, task, client), task.rules)
    timeout, before = config.load(store)["check_timeout"], TaskCode(store, task)
    run: Event = {"event": "checks run", "timestamp": "", "results": [], "fingerprints": [before.fingerprint]}
    if _no_work_yet(task, before):
        run["baseline"] = True

    # Outside the lock: checks take minutes, and may call Arc themselves.
    for number, (command, ids) in enumerate(planned.items(), 1):
        if progress:
            progress(number, len(planned), command, None)
        run["results"].append(checks.run(command, ids, store.root, timeout))
        if progress:
            progress(number, len(planned), command, run["results"][-1])

    after = TaskCode(store, task)
    if after.fingerprint != before.fingerprint:
        if rewritten := _rewritten(task, before, after):
            run["rewrote"] = rewritten[:20]
        else:
            run["fingerprints"].append(after.fingerprint)
    if planned:
        with editing(store, task.id) as task:
            task.record({**run, **new_event("checks run", task.phase["name"])})
    return _verified(view(store, task, client), run["results"], timeout)


def reopen(store: Store, name: str | None, phase: str, client: str | None) -> TaskView:
    from arc.gate import artifacts

    phase = folded(phase)
    with editing(store, choose(store, name).id) as task:
        reached = list(task.phases)[: task.position(task.phase["name"]) + 1]
        if phase not in reached:
            raise ArcError(
                "unknown_phase", f"Task {task.id} has not been in `{phase}`.", suggestion(phase, reached)
            )
        look = TaskCode(store, task)
        in_scope = [path for path in look.changes.files if path not in look.changes.out_of_scope]
        reopened = new_event(f"{phase} reopened", phase)
        task.record(
            {
                **reopened,
                "by": git.user(store.root),
                "carried": kept.packed(task.state, look.for_the_record(in_scope)),
            }
        )
        artifacts.lay_out(store, task)
    return view(store, task, client)


def _approved_plan(store: Store, task: Task, client: str | None) -> Plan:
    standing = tasks.glance(store, task)
    if task.plan is None:
        raise ArcError(
            "not_approved",
            f"The plan of task {task.id} is not approved.",
            view(store, task, client)["next"]["text"],
        )
    if standing.status == "stale" or standing.gate is not task.phase:
        raise ArcError(
            "stale", f"Task {task.id} is not as it was approved.", view(store, task, client)["next"]["text"]
        )
    return task.plan


def _no_work_yet(task: Task, look: TaskCode) -> bool:
    if task.done_steps:
        return False
    if not look.tree.git:
        return task.phase["baseline"] and not task.runs
    return not any(map(Scope(["steps"], task.plan).allows, look.changes.files))


def _rewritten(task: Task, before: TaskCode, after: TaskCode) -> list[str]:
    """What changed under the checks, leaving out their by-products: untracked files that no step names."""
    old, new, steps = before.tree.files, after.tree.files, Scope(["steps"], task.plan)
    changed = sorted({path for path, _ in old.items() ^ new.items() if counts(path)})
    return [path for path in changed if steps.allows(path) or (path in old and before.tree.is_tracked(path))]


def _verified(task_view: TaskView, results: list[Result], timeout: float) -> Verified:
    failed = [result for result in results if result["exit"] != 0]
    if failed:
        lines = [f"{len(failed)} of {len(results)} checks failed."]
        for result in failed:
            ending = (
                f"ran out of time ({timeout:g} s)" if result["exit"] is None else f"exit {result['exit']}"
            )
            command = f" `{result['command']}`" if result["ids"] else ""
            output = checks.excerpt(result["output"], _OUTPUT_IN_REPLY // len(failed) + 1)
            lines += [f"{label(result)}{command}: {ending}", output]
        hint = f"Recorded. {task_view.get('guidance', '')} {task_view['next']['text']}"
        raise ArcError("checks_failed", "\n".join(filter(None, lines)), " ".join(hint.split()))
    shown: list[CheckView] = [{"ids": r["ids"], "passed": True, "seconds": r["seconds"]} for r in results]
    for check, result in zip(shown, results, strict=True):
        if not result["ids"]:
            check["command"] = result["command"]
    verified = cast(Verified, {**task_view, "checks": shown})
    verified["next"] = verified.pop("next")  # type: ignore[misc]
    return verified
