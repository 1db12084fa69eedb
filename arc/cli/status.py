"""`arc status`. It runs in shell prompts, so it imports nothing heavy."""

from collections.abc import Iterator

from arc.api import Project
from arc.cli import output, task_lines
from arc.cli.output import Line
from arc.model.text import printable
from arc.storage.index import Row
from arc.verbs import status

_MOST_ROWS = 10


def show(task: str | None, *, line: bool, closed_too: bool) -> None:
    if line and not output.Options.json:
        text = status.line(Project()._store)
        output.say([printable(text)] if text else [])
    else:
        whole = Project().status(task, all=closed_too)
        output.reply(whole, lambda shown: _lines(shown, len(whole["tasks"]), closed_too))


def _lines(overview: status.Overview, count: int, everything: bool) -> Iterator[Line]:
    """`count` is that of all the rows: a reply to a model holds only the first."""
    shown, rows = overview["task"], overview["tasks"]
    others = [row for row in rows if not shown or row["id"] != shown["id"]]
    for problem in overview["problems"][:_MOST_ROWS]:
        yield ("bad", problem["message"])
        yield problem["hint"] + "\n"
    if unseen := overview["problems"][_MOST_ROWS:]:
        yield ("bad", f"And {len(unseen)} more problems: arc status --json\n")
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
        yield from task_lines.task(shown)
    elif any(problem["code"] == "lost_task" for problem in overview["problems"]):
        yield "Arc goes on guarding edits by its own copy. Next: `arc resume`."
    elif waiting := [row for row in rows if row["status"] == "waiting"]:
        yield f"Next: `arc approve {waiting[0]['id']}` shows what waits for you."
    elif elsewhere:
        yield "No task is taken up in this worktree. Next: `arc resume TASK` carries one on here."
    elif any(row["status"] in ("working", "stale") for row in rows):
        yield "No task is taken up here, so Arc guards nothing. Next: `arc resume TASK`."
    else:
        yield "No open task. Next: type /arc:plan or /arc:do in your agent, or run `arc new TITLE`."


def _row(row: Row) -> list[str | output.Span]:
    tone = task_lines.STATUS_TONES[row["status"]]
    spans: list[str | output.Span] = [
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
