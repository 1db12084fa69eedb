"""`arc log` and `arc promises`."""

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from arc.api import Project
from arc.cli import output
from arc.cli.arguments import TaskArgument, TaskOption, either, project_store
from arc.cli.output import Line
from arc.cli.task_lines import STATUS_TONES, report_check
from arc.model.timeline import Entry, on_the_clock

if TYPE_CHECKING:
    from arc.history.log import Found, Log, Statistics
    from arc.verbs.promises import PromiseList

_EVENT_TONES = {
    "approved": "good",
    "passed": "good",
    "rejected": "bad",
    "reopened": "warn",
    "dropped": "warn",
}
_EVENTS_ON_A_SCREEN = 30


def register(app: typer.Typer) -> None:
    for command in (log, promises):
        app.command(rich_help_panel="Anyone")(command)


def log(
    name: TaskArgument = None,
    task: TaskOption = None,
    grep: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Search titles, plans, findings and rejections.")
    ] = None,
    file: Annotated[
        str | None, typer.Option(metavar="PATH", help="The tasks that changed a file or folder, and why.")
    ] = None,
    stats: Annotated[bool, typer.Option("--stats", help="Time in each phase, rejections and more.")] = False,
) -> None:
    """What happened, the latest first.

    Example: arc log --file src/auth/middleware.py
    """
    name = either(name, task)
    if stats:
        if grep is not None or file is not None:
            raise typer.BadParameter("--stats goes with neither --grep nor --file")

        from arc.history.log import statistics

        return output.reply(statistics(project_store(), name), _statistics)
    most = _EVENTS_ON_A_SCREEN if name is None and sys.stdout.isatty() else None
    return output.reply(Project().log(name, grep=grep, file=_located(file)), lambda data: _log(data, most))


def promises(
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only those on a file or folder.")] = None,
    run: Annotated[
        bool, typer.Option("--run", help="Run their checks, and exit 1 if one is broken.")
    ] = False,
) -> None:
    """What finished tasks promised, and still do.

    Example: arc promises --file src/auth --run
    """
    from arc.verbs import promises

    store, path = project_store(), _located(file)
    output.reply(promises.run(store, path, report_check) if run else promises.listing(store, path), _promises)


def _located(file: str | None) -> str | None:
    """From here, as a shell completes it; else from the project's root."""
    return os.path.abspath(file) if file and os.path.lexists(file) else file


def _promises(data: "PromiseList") -> Iterator[Line]:
    last = None
    for promise in data["promises"]:
        if promise["task"] != last:
            yield [("accent", promise["task"]), "  ", ("title", promise["title"])]
            yield from [("quiet", f"  {promise['why']}")] if promise["why"] else []
        last = promise["task"]
        yield [
            ("good", "  ✓ ") if promise.get("kept") else "  ",
            f"{promise['name']} {_flat(promise['text'])}",
        ]
        yield ("quiet", f"    $ {promise['check']}")
    if last is None:
        yield "No promise. A finished task's criterion is one, if it has a check."


def _log(data: "Log", most: int | None) -> Iterator[Line]:
    yield from _problems(data)
    if "events" in data:
        yield from _timeline(data["events"], most)
    elif not data["tasks"]:
        yield "No task matches."
    for number, found in enumerate(data.get("tasks", [])):
        yield from [""] if number else []
        yield from _found(found)


def _problems(data: "Log | Statistics") -> Iterator[Line]:
    for problem in data.get("problems", []):
        yield [("bad", problem["message"]), f" {problem['hint']}\n"]


def _timeline(events: list[Entry], most: int | None) -> Iterator[Line]:
    if not events:
        yield "Nothing has happened yet. `arc new TITLE` starts a task."
    last_day = last_task = None
    for entry in events[:most]:
        day, _, minute = on_the_clock(entry["timestamp"]).partition(" ")
        if day != last_day:
            yield ("heading", f"\n{day}" if last_day else day)
        if (day, entry["task"]) != (last_day, last_task):
            yield ["  ", ("accent", entry["task"]), "  ", ("title", _flat(entry["title"]))]
        last_day, last_task = day, entry["task"]
        tone = _EVENT_TONES.get(entry["event"].rpartition(" ")[2], "plain")
        said = ": ".join(filter(None, [entry.get("by", "").partition(" <")[0], entry.get("detail")]))
        event = _flat(entry["event"]).ljust(16 if said else 0)
        yield [("quiet", f"    {minute:5}  "), (tone, event), f" {_flat(said)}".rstrip()]
    if most and events[most:]:
        yield ("quiet", f"\nand {len(events) - most} earlier events: arc log | less")


def _found(found: "Found") -> Iterator[Line]:
    status = found["status"]
    yield [
        ("accent", found["id"]),
        ("quiet", f"  {on_the_clock(found['timestamp'])[:10]}  "),
        (STATUS_TONES[status], status if status in ("done", "dropped") else f"{status} in {found['phase']}"),
        ("title", f"  {_flat(found['title'])}"),
    ]
    fields = [
        *((match["where"], match["text"]) for match in found.get("matches", [])),
        ("file", found.get("change")),
        *(("step", text) for text in found.get("steps", [])),
        *(("promise", f"{p['name']} {p['text']}  $ {p['check']}") for p in found.get("promises", [])),
        ("why", found.get("why")),
        ("approaches", found.get("approaches")),
        *(("sent back", text) for text in found.get("rejections", [])),
        ("read", found.get("plan")),
    ]
    for label, text in fields:
        for number, line in enumerate(filter(str.strip, (text or "").split("\n"))):
            yield [("quiet", f"  {'' if number else label:15} "), line]


def _statistics(data: "Statistics") -> Iterator[Line]:
    yield from _problems(data)
    yield f"Tasks: {data['done']} done, {data['open']} open, {data['dropped']} dropped\n"
    row = "{:>6} {:>9} {:>9} {:>11} {:>9} {:>11}  {}".format
    yield ("heading", f"{'working':>26} {'waiting':>21}")
    yield ("heading", row("tasks", "median", "total", "median", "total", "rejections", "phase"))
    for phase in data["phases"]:
        times = [_span(s) for t in (phase["working"], phase["waiting"]) for s in (t["median"], t["total"])]
        yield row(phase["tasks"], *times, phase["rejections"], phase["phase"])
    yield f"\nPlans changed after approval: {data['plans_changed']}"
    yield f"Files accepted out of scope:  {data['out_of_scope']}"
    yield f"Gates waived:                 {data['waivers']}"


def _span(seconds: int) -> str:
    minutes, hours = seconds // 60, seconds // 3600
    if hours >= 48:
        return f"{hours // 24}d {hours % 24}h"
    return f"{hours}h {minutes % 60:02}m" if hours else f"{minutes}m" if minutes else f"{seconds}s"


def _flat(text: str) -> str:
    return " ".join(text.split())
