"""Which task a command means, and what it answers about that task."""

import os
from collections.abc import Iterator
from typing import NotRequired, TypedDict, TypeVar, cast

from arc.changes.git import TRUNKS
from arc.changes.work import Work, standing_now
from arc.checks import break_in_place, running_check
from arc.clients import ways_to_approve
from arc.commands import Line, Span
from arc.gate import Gate
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.evidence import approved_checks
from arc.rules.requirements import Next, next_action
from arc.rules.shapes import PLAN, Answer, Concern, Plan
from arc.rules.standing import Status
from arc.rules.task import Task
from arc.rules.text import some
from arc.store import LOCAL, Store, rescue, tasks
from arc.store.git import head_name
from arc.store.index import list_tasks
from arc.store.state import state_path
from arc.store.tasks import named, other_worktrees, project_around, read_taken, taken_up, waits_for


def choose_task(store: Store, name: str | None, *, waiting: bool = False) -> Task:
    """The named task; else the only one that could be meant, preferring those `waiting` if asked to."""
    rescue.require_whole(store, name)
    if name is not None:
        return named(store, name)
    at_work = list(taken_up(store))
    # With its plan approved, a queued task has nothing to do until its turn.
    at_work = [task for task in at_work if not (task.plan and waits_for(store, task))] or at_work
    here = [(task.id, task.state["title"]) for task in at_work]
    if len(here) == 1 and not waiting and len(tasks.read_taken(store).ids) == 1:
        return named(store, here[0][0])

    rows, problems = list_tasks(store)
    for task_id in tasks.read_taken(store).ids:
        if task_id in problems:
            raise problems[task_id]
    open_rows = [row for row in rows if row["status"] not in ("done", "dropped")]
    at_gate = [(row["id"], row["title"]) for row in open_rows if waiting and row["status"] == "waiting"]
    if 1 < len(at_gate) <= limits.TAKEN_TASKS:  # a row does not know that the code has changed since
        at_gate = [
            c for c in at_gate if standing_now(store, named(store, c[0])).status == "waiting"
        ] or at_gate
    candidates = at_gate or here or [(row["id"], row["title"]) for row in open_rows]
    if len(candidates) == 1:
        return named(store, candidates[0][0])
    if candidates:
        listed = some([f"{id} ({title[:40]})" for id, title in candidates], 10)
        raise ArcError(
            "ambiguous_task", f"Several tasks could be meant: {listed}.", "Name the task by its id."
        )
    if problems:
        raise next(iter(problems.values()))
    if (around := project_around(store)) and (ids := tasks.read_taken(around).ids):
        raise ArcError(
            "no_task", "No task is taken up in this worktree.", f"`resume {ids[0]}` carries it on here."
        )
    raise ArcError(
        "no_task", "There is no open task.", "Start one with /arc:plan, /arc:do or `arc new TITLE`."
    )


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
    answers: NotRequired[list[Answer]]
    remarks: NotRequired[list[str]]
    guidance: NotRequired[str]
    notes: NotRequired[list[str]]
    next: Next


UNSETTLED = f"{LOCAL}/unsettled.json"
View = TypeVar("View", bound=TaskView)


def view(store: Store, task: Task, client: str | None) -> TaskView:
    return view_of(store, task, Work(store, task), client)


def view_of(store: Store, task: Task, work: Work | None, client: str | None) -> TaskView:
    """Without `work`, git is not asked."""
    if break_in_place(store):  # the work tree is not the task's work just now
        work = None
    gate = Gate(store, task, work) if work and not task.closed else None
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
        "next": next_action(task, standing, work, for_agent=bool(client)),
    }
    if os.path.exists(os.path.join(store.root, request := tasks.request_path(task.id))):
        result["artifacts"] = {**result["artifacts"], "request": request}
    if task.answers:
        result["answers"] = task.answers
    if task.remarks:
        result["remarks"] = task.remarks
    if standing.status == "waiting" and gate:
        result["gate"] = gate.name
        result["digest"] = gate.digest
        result["out_of_scope"] = gate.work.changes.out_of_scope
        result["concerns"] = gate.concerns.shown
        result["next"]["text"] += _ways_to_decide(gate, client)
    elif standing.status == "working":
        if task.plan:
            result["writable"] = standing.writable.describe()
        if task.phase["guidance"]:
            result["guidance"] = task.phase["guidance"]
        if gate and (edit := gate.beyond_comments):
            result["next"] = {"actor": "agent", "verb": edit.verb, "text": f"{edit.cause} {edit.remedy}"}
    if command := running_check(store, task.id):
        text = f"The checks are running: {command}. `verify --needed` waits for them."
        result["next"] = {"actor": "agent", "verb": "verify", "text": text}
    notes = [note_on_branch(task, gate.work) or _note_on_queue(store, task)] if gate else []
    if (
        gate
        and not command
        and (left := [c.command for c in approved_checks(task) if c.command in unsettled(store)])
    ):
        notes.append(
            f"`{left[0]}` last ran on a break or old tests, which its build output may keep. Run `verify --needed`."
        )
    if any(notes):
        result["notes"] = list(filter(None, notes))
    if task.closed and not task.dropped and work:
        result["next"] = _once_done(store, task, work) or result["next"]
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


def unsettled(store: Store) -> list[str]:
    """The checks whose last run was not on the true code."""
    return list(store.read_own(UNSETTLED).get("checks", []))


def _once_done(store: Store, task: Task, work: Work) -> Next | None:
    """What the person asked for with `--then`, as far as it is still to do; and the next approved task in the queue."""
    git, deeds = work.tree.git, []
    if git and task.then and work.tree.is_dirty(state_path(task.id)):
        on_a_branch = " on a branch of its own," if task.then == "pr" else ""
        deeds.append(f"commit the code{on_a_branch} with these: {' '.join(task.own_files)}")
    if (
        git
        and task.then == "pr"
        and (deeds or not git.text("branch", "--remotes", "--contains", "HEAD", check=False))
    ):
        deeds.append(
            "push the branch; and open a pull request whose text is what `arc check --format markdown` prints"
        )
    asked = f" The person asked you to {'; '.join(deeds)}." if deeds else ""
    queued = next((other.id for other in taken_up(store) if other.after == task.id and other.plan), None)
    if queued:
        first = f"Done.{asked}" if asked else next_action(task, tasks.glance(store, task))["text"] + "."
        return {
            "actor": "agent",
            "verb": "resume",
            "text": f"{first} Task {queued} is approved and comes next: `resume` it.",
        }
    return {"actor": "agent", "verb": None, "text": f"Done.{asked}"} if asked else None


def _ways_to_decide(gate: Gate, client: str | None) -> str:
    ways = f" {ways_to_approve(client, gate.task.id)}" if client else ""
    if gate.name == PLAN and gate.worth_granting:
        ways += " With `--through done`, only a concern stops it again."
    return ways


def _note_on_queue(store: Store, task: Task) -> str | None:
    if task.after and task.after not in store.task_ids():
        return f"It comes after task {task.after}, which is not on this branch. Merge that first, if this needs it."
    return None


def note_on_branch(task: Task, work: Work) -> str | None:
    """It is usual to start a task on the trunk and then branch off, and so is a new branch for a queued task."""
    git, home = work.tree.git, task.branch
    if not git or not home or task.after or home in TRUNKS or head_name(git.top) in (home, ""):
        return None
    if not git.commit(f"refs/heads/{home}") or not work.tree.is_dirty(state_path(task.id)):
        return None
    return (
        f"This task belongs to the branch {home}. Switch back to go on with it; a commit here would move it."
    )


STATUS_TONES = {"working": "accent", "waiting": "warn", "stale": "bad", "done": "good", "dropped": "quiet"}
_MOST_STEPS = 10
MOST_PATHS = 30


def task_lines(view: TaskView, store: Store | None = None) -> Iterator[Line]:
    yield from head_lines(view, store)
    yield from next_lines(view)


def head_lines(view: TaskView, store: Store | None = None) -> Iterator[Line]:
    # A view is kept small for the model. A person also gets the other phases and the steps' text.
    whole = tasks.read(store or Store.find("."), view["id"])
    plan = whole.latest_plan if whole else None
    texts = {step["id"]: " ".join(step["text"].split()) for step in plan["steps"]} if plan else {}
    phases: list[str | Span] = []
    for name in whole.phases if whole else [view["phase"]]:
        passed, here = whole and name in whole.approvals, name == view["phase"]
        phases += [
            ("good", f"{name} ✓") if passed else ("title", f"[{name}]") if here else ("quiet", name),
            " → ",
        ]

    yield [("accent", view["id"]), "  ", ("title", view["title"])]
    yield field(view["workflow"], *phases[:-1])
    gate = f" at the {view['gate']} gate" if "gate" in view else ""
    yield field("status", (STATUS_TONES[view["status"]], view["status"] + gate))
    if whole and whole.grant and not whole.closed:
        yield field("granted", f"through {whole.grant['through']}, by {whole.grant['by']}")
    for name, path in view["artifacts"].items():
        yield field(name, path)
    steps = view["steps"]
    shown = steps if len(steps) <= _MOST_STEPS else [step for step in steps if not step["done"]][:_MOST_STEPS]
    for step in shown:
        text = step.get("text") or texts.get(step["id"], "")
        text = text if "text" in step or len(text) <= 70 else text[:69] + "…"
        files = f"  (wave {step['wave']}: {', '.join(step['files'])})" if "wave" in step else ""
        mark: Span = ("good", "✓") if step["done"] else ("quiet", "·")
        yield field("steps" if step is shown[0] else "", mark, f" {step['id']} {text}", ("quiet", files))
    if shown != steps:
        yield field("" if shown else "steps", f"{sum(step['done'] for step in steps)} of {len(steps)} done")
    for answer in view.get("answers", []):
        advised = " (as advised)" if answer["advised"] else ""
        question = answer["ask"].partition("\n")[0]
        yield field("answer", ("quiet", f"{answer['id']} {question} "), answer["answer"], ("quiet", advised))
    yield from (field("remark", remark) for remark in view.get("remarks", []))
    if view.get("writable"):
        yield field("may write", some(view["writable"], MOST_PATHS))
    if view.get("out_of_scope") and "concerns" not in view:
        yield field("changed", ("bad", f"out of scope: {some(view['out_of_scope'], MOST_PATHS)}"))
    yield from (field("concern", ("bad", concern["text"])) for concern in view.get("concerns", []))
    yield from (field("note", ("warn", note)) for note in view.get("notes", []))


def next_lines(view: TaskView) -> Iterator[Line]:
    if "guidance" in view:
        yield field("guidance", view["guidance"])
    actor = {"agent": " (agent)", "person": " (person)"}.get(view["next"]["actor"], "")
    yield [("title", f"Next{actor}: "), view["next"]["text"]]


def field(name: str, *value: str | Span) -> Line:
    return [("quiet", f"  {name:9} "), *value]


def home_of(store: Store, name: str | None, *, or_working_here: bool = False) -> Store:
    """For a person's command: the worktree in which the task is at work. With no name, the one where a task waits."""

    def is_meant(place: Store, task: Task) -> bool:
        if name is None:
            return tasks.glance(place, task).status == "waiting" or (or_working_here and place is store)
        return task.id.startswith(name.strip().lower() or "/")

    found = {
        task.id: place
        for place in (*other_worktrees(store), store)
        for task in taken_up(place)
        if is_meant(place, task)
    }
    for task_id, place in found.items():  # a copy that was left behind is not where the work is
        for other in other_worktrees(place):
            if task_id in read_taken(other).ids and rescue.ahead_of(found[task_id], other, task_id):
                found[task_id] = other
    if len(found) > 1 and not all(place is store for place in found.values()):
        listed = some([f"{id} (in {place.root})" for id, place in found.items()], 10)
        raise ArcError(
            "ambiguous_task", f"Several tasks could be meant: {listed}.", "Name the task by its id."
        )
    return next(iter(found.values()), store)
