"""`status`: where am I, what waits, what is next. It runs in shell prompts, so it imports nothing heavy."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NotRequired, TypedDict

from arc.changes.work import Work, standing_now
from arc.commands import Line, Options, Span, caller, project_store, reply, say
from arc.commands.view import STATUS_TONES, TaskView, note_on_branch, task_lines, view, view_of
from arc.rules.errors import ArcError, Problem
from arc.rules.shapes import PLAN
from arc.rules.task import Task
from arc.rules.text import printable
from arc.store import Store, rescue, tasks
from arc.store.index import Row, active_in, list_tasks
from arc.store.settings import load_config
from arc.store.tasks import other_worktrees


class Elsewhere(Row):
    worktree: str


class Overview(TypedDict):
    active: str | None
    tasks: list[Row]
    task: TaskView | None
    problems: list[Problem]
    worktrees: NotRequired[list[Elsewhere]]


def status(store: Store, name: str | None, client: str | None, *, closed_too: bool = False) -> Overview:
    rows, unreadable = list_tasks(store)
    errors, losses = list(unreadable.values()), rescue.losses(store)
    lost = {loss.task.id for loss in losses}
    errors += [loss.error for loss in losses]
    here = {task.id: task for task in tasks.taken_up(store, closed_too=True)}
    rescue.refresh(store, here.values())
    try:
        load_config(store)
    except ArcError as error:
        errors.append(error)

    # What is left of a lost task would give a next step that is out of date.
    rows = [row for row in rows if row["id"] not in lost]
    active, task, shown = active_in(store, rows), None, None
    if name is not None:
        rescue.require_whole(store, name)
        task = tasks.named(store, name)
    elif active:
        task = here.get(active)
    if task:
        try:
            shown = view(store, task, client)
        except ArcError as error:
            errors += [error] if str(error) not in map(str, errors) else []
            shown = view_of(store, task, None, client)

    listed = [row for row in rows if closed_too or row["status"] not in ("done", "dropped")]
    _add_what_git_knows(store, listed, here, shown)
    overview: Overview = {
        "active": active,
        "tasks": _in_order(listed, active),
        "task": shown,
        "problems": [error.as_problem() for error in errors],
    }
    if elsewhere := _in_other_worktrees(store):
        overview["worktrees"] = elsewhere
    return overview


def _add_what_git_knows(store: Store, rows: list[Row], here: dict[str, Task], shown: TaskView | None) -> None:
    """A row knows only the task's own files. The code may have changed since it was submitted."""
    for row in rows:
        with suppress(ArcError):
            if shown and row["id"] == shown["id"]:
                row["status"] = shown["status"]
            elif row["status"] == "waiting" and row["phase"] != PLAN:
                row["status"] = standing_now(store, tasks.named(store, row["id"])).status
            task = here.get(row["id"])
            if task and not task.closed and task.branch and note_on_branch(task, Work(store, task)):
                row["branch"] = task.branch


def _in_order(rows: list[Row], active: str | None) -> list[Row]:
    """The active task, then those that wait for a person, then the rest. Queued tasks follow their turn."""
    after = {row["id"]: row["after"] for row in rows if "after" in row}

    def turn(task_id: str) -> int:
        ahead: set[str] = set()
        while task_id in after and task_id not in ahead:
            ahead.add(task_id)
            task_id = after[task_id]
        return len(ahead)

    return sorted(rows, key=lambda row: (row["id"] != active, row["status"] != "waiting", turn(row["id"])))


def status_line(store: Store) -> str:
    """The active task, for a prompt."""
    lost = [loss.task.id for loss in rescue.losses(store)]
    for task in tasks.taken_up(store):
        if task.id not in lost:
            standing, steps = standing_now(store, task), task.plan["steps"] if task.plan else []
            progress = f" {len(task.done_steps)}/{len(steps)}" if "steps" in task.phase["requires"] else ""
            return f"{task.id} {standing.phase}{progress} {standing.status}"
    return f"{lost[0]} lost" if lost else ""


def _in_other_worktrees(store: Store) -> list[Elsewhere]:
    found: list[Elsewhere] = []
    with suppress(ArcError):
        for other in other_worktrees(store):
            for task in tasks.taken_up(other):
                at = standing_now(other, task)
                row: Row = {
                    "id": task.id,
                    "title": task.state["title"],
                    "phase": at.phase,
                    "status": at.status,
                }
                found.append({**row, "worktree": other.root})
    return found


_MOST_ROWS = 10


def print_status(task: str | None, *, line: bool, closed_too: bool) -> None:
    if line and not Options.json:
        text = status_line(project_store())
        say([printable(text)] if text else [])
    else:
        whole = status(project_store(), task, caller(), closed_too=closed_too)
        reply(whole, lambda shown: _lines(shown, len(whole["tasks"]), closed_too))


def _lines(overview: Overview, count: int, everything: bool) -> Iterator[Line]:
    """`count` is that of all the rows: a reply to a model holds only the first."""
    shown, rows = overview["task"], overview["tasks"]
    others = [row for row in rows if not shown or row["id"] != shown["id"]]
    for problem in overview["problems"][:_MOST_ROWS]:
        yield ("bad", problem["message"])
        yield problem["hint"] + "\n"
    if rest_of_them := overview["problems"][_MOST_ROWS:]:
        yield ("bad", f"And {len(rest_of_them)} more problems: arc status --json\n")
    if others:
        yield ("heading", "Tasks" if everything else "Other open tasks" if shown else "Open tasks")
        listed = others if everything else others[:_MOST_ROWS]
        yield from (_row(row) for row in listed)
        if (rest := count - len(rows) + len(others) - len(listed)) and not everything:
            yield ("quiet", f"  and {rest} more: arc status --all")
        yield ""
    if elsewhere := overview.get("worktrees"):
        yield ("heading", "In other worktrees")
        yield from ([*_row(row), ("quiet", f"  {row['worktree']}")] for row in elsewhere[:_MOST_ROWS])
        yield ""
    if shown:
        yield from task_lines(shown)
    elif any(problem["code"] == "lost_task" for problem in overview["problems"]):
        yield "Next: `arc resume` restores the task from Arc's own copy."
    elif waiting := [row for row in rows if row["status"] == "waiting"]:
        yield f"Next: `arc approve {waiting[0]['id']}` shows what waits for you."
    elif elsewhere:
        yield "No task is taken up in this worktree. Next: `arc resume TASK` carries one on here."
    elif any(row["status"] in ("working", "stale") for row in rows):
        yield "No task is taken up here, so Arc guards nothing. Next: `arc resume TASK`."
    else:
        yield "No open task. Next: type /arc:plan or /arc:do in your agent, or run `arc new TITLE`."


def _row(row: Row) -> list[str | Span]:
    tone = STATUS_TONES[row["status"]]
    spans: list[str | Span] = [
        "  ",
        ("accent", row["id"]),
        f"  {row['phase']:7} ",
        (tone, f"{row['status']:8}"),
        " " + row["title"],
    ]
    if "after" in row:
        spans.append(("quiet", f"  after {row['after']}"))
    if "branch" in row:
        spans.append(("warn", f"  belongs to the branch {row['branch']}"))
    return spans
