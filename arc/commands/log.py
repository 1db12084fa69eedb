"""`log`: what happened across tasks: the timeline, a search of their words, and why a file is as it is."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Annotated, NotRequired, TypedDict, TypeVar, cast

import typer

from arc.changes.work import standing_now
from arc.commands import Line, project_store, reply
from arc.commands.arguments import TaskArgument, TaskOption, either, located
from arc.commands.view import STATUS_TONES
from arc.gate.report import kind_of
from arc.history import timeline
from arc.history.promises import Promises, Renames, is_within, path_from_root
from arc.history.timeline import Entry, on_the_clock
from arc.rules.errors import ArcError, Problem
from arc.rules.scope import overlap
from arc.rules.shapes import PLAN, Promise, State
from arc.rules.task import Task
from arc.rules.text import flat, folded, some, within_bytes
from arc.store import Store, tasks
from arc.store.index import Row

Answer = TypeVar("Answer")
_MOST_MATCHES = 3
# A paragraph, a list item, a heading or a YAML key. A phrase is found across the line breaks inside one.
_PASSAGE_BREAK = re.compile(r"\n(?=[ \t]*(?:\n|[-*#|]|\d+\. |\w+: ))|(?<=---)\n")
_TEMPLATE_KEY = re.compile(
    r"^[ -]*(criteria|steps|id|text|check|files|covers|needs|verdicts|met|why):"
    r'|^docs: (\["\*\.md", "docs/\*\*"\].*)?',
    re.MULTILINE,
)


class Match(TypedDict):
    where: str
    text: str


class Found(Row):
    timestamp: str
    plan: NotRequired[str]
    matches: NotRequired[list[Match]]
    change: NotRequired[str]
    steps: NotRequired[list[str]]
    why: NotRequired[str]
    approaches: NotRequired[str]
    rejections: NotRequired[list[str]]
    answers: NotRequired[list[str]]
    promises: NotRequired[list[Promise]]


class Log(TypedDict, total=False):
    """`events` for a timeline, `tasks` for a search. Either has the latest first."""

    events: list[timeline.Entry]
    tasks: list[Found]
    problems: list[Problem]


class Statistics(timeline.Stats):
    problems: NotRequired[list[Problem]]


def log(store: Store, name: str | None, grep: str | None, file: str | None) -> Log:
    result: Log
    if grep is None and file is None:
        told, problems = _ask_each(store, name, _timed_entries)
        in_order = sorted((pair for pairs in told for pair in pairs), key=lambda pair: -pair[0])
        result = {"events": [entry for _, entry in in_order]}
    else:
        words = None if grep is None else folded(grep)
        if words == "":
            raise ArcError("invalid_search", "There is no text to search for.", "Give a word or a phrase.")
        path = None if file is None else path_from_root(store, file)
        renames = Renames(store)
        found, problems = _ask_each(store, name, lambda task: _find(store, task, words, path, renames))
        if path is not None:
            _add_promises(store, found, path)
        result = {"tasks": sorted(found, key=lambda task: -timeline.seconds(task["timestamp"]))}
    return {**result, "problems": problems} if problems else result


def statistics(store: Store, name: str | None) -> Statistics:
    tallies, problems = _ask_each(store, name, timeline.tally)
    result = cast(Statistics, timeline.add_up(tallies))
    return {**result, "problems": problems} if problems else result


def _ask_each(
    store: Store, name: str | None, question: Callable[[Task], Answer | None]
) -> tuple[list[Answer], list[Problem]]:
    """A task that cannot be read is named, and does not hide the others."""
    answers: list[Answer] = []
    problems: list[Problem] = []
    for task_id in store.task_ids() if name is None else [tasks.named(store, name).id]:
        try:
            if task := tasks.read(store, task_id):
                answers += filter(None, [question(task)])
        except ArcError as error:
            if name is not None:
                raise
            problems.append(error.as_problem())
    return answers, problems


def _timed_entries(task: Task) -> list[tuple[float, timeline.Entry]]:
    return [(timeline.seconds(entry["timestamp"]), entry) for entry in timeline.entries(task)]


def _find(store: Store, task: Task, words: str | None, path: str | None, renames: Renames) -> Found | None:
    state = task.state
    matches = list(islice(_matches(store, task, words), _MOST_MATCHES)) if words else []
    if words and not matches and words not in folded(state["title"]):
        return None
    standing = standing_now(store, task)
    found: Found = {
        "id": task.id,
        "title": state["title"],
        "phase": standing.phase,
        "status": standing.status,
        "timestamp": state["history"][-1]["timestamp"].strip() if state["history"] else "",
    }
    if PLAN in state["artifacts"]:
        found["plan"] = state["artifacts"][PLAN]
    if matches:
        found["matches"] = matches
    return found if path is None else _with_reasons(store, task, path, renames, found)


def _matches(store: Store, task: Task, words: str) -> Iterator[Match]:
    state = task.state
    for event in reversed(task.events):
        for remark in timeline.remarks(event):
            if words in folded(remark):
                yield {"where": event["event"], "text": _excerpt(remark, words)}
    for phase in state["artifacts"]:
        text = tasks.artifact_text(store, task, phase) or ""
        if words in folded(text):
            for passage in _PASSAGE_BREAK.split(text):
                if words in folded(passage) and words in folded(own := _own_words(state, passage, words)):
                    yield {"where": phase, "text": _excerpt(own, words)}


def _own_words(state: State, passage: str, words: str) -> str:
    """Without what the template gave, or a search for "context" or "check" would find every task."""
    heading, _, rest = passage.strip().partition("\n")
    if "FILL(" in passage:
        return ""
    if heading == f"# {state['title']}":
        return rest
    if heading.startswith("## ") and words in folded(heading):
        from arc.formats.markdown import KOREAN_HEADINGS  # late, as it loads the parsers

        return rest if any(heading[3:].strip() in pair for pair in KOREAN_HEADINGS.items()) else passage
    return rest if heading.startswith("## ") and words in folded(rest) else _TEMPLATE_KEY.sub("", passage)


def _excerpt(text: str, words: str) -> str:
    flat = " ".join(unicodedata.normalize("NFC", text).split())
    start = max(0, min(flat.casefold().find(words) - 60, len(flat) - 160))
    return ("…" if start else "") + flat[start : start + 160] + ("…" if flat[start + 160 :] else "")


def _add_promises(store: Store, found: list[Found], folder: str) -> None:
    by_id = {task["id"]: task for task in found}
    for one in Promises(store).on(lambda path: is_within(path, folder)):
        if one.task in by_id:
            by_id[one.task].setdefault("promises", []).append(one.promise)


def _with_reasons(store: Store, task: Task, path: str, renames: Renames, found: Found) -> Found | None:
    history, changes = task.events, task.last_known
    touched = {p: c for p, c in changes.items() if any(is_within(name, path) for name in renames.names_of(p))}
    plan = task.plan or next(
        (e["plan"] for e in reversed(history) if e["kind"] == "drafted" and "plan" in e), None
    )
    paths = [folded(p) for p in touched] or [path or "**"]
    steps = [s for s in (plan["steps"] if plan else []) if overlap(paths, [folded(f) for f in s["files"]])]
    # Unless the record says what was changed in the end, that the plan names the file is worth knowing.
    if not touched and (not steps or (changes and found["status"] == "done")):
        return None

    out_of_scope = {p for approval in task.chain for p in approval.get("out_of_scope", [])}
    described = [
        f"{kind_of(c)} {p}{' (out of scope)' if p in out_of_scope else ''}" for p, c in touched.items()
    ]
    found["change"] = some(described, 3) or "planned"
    if steps:
        found["steps"] = [within_bytes(step["text"], 200) for step in steps[:_MOST_MATCHES]]

    from arc.formats.markdown import Artifact

    artifact = Artifact(tasks.artifact_text(store, task, PLAN) or "")
    if why := next(filter(None, map(artifact.section, ("Context", "Changes", "Requirements"))), None):
        found["why"] = within_bytes(why.text, 500)
    if approaches := artifact.section("Approaches"):
        found["approaches"] = within_bytes(approaches.text, 900)
    if task.answers:
        found["answers"] = [
            within_bytes(f"{answer['ask']} {answer['answer']}", 300) for answer in task.answers
        ]
    if rejections := [timeline.detail(task, e) for e in reversed(history) if e["kind"] == "rejected"]:
        found["rejections"] = [within_bytes(text, 300) for text in rejections[:_MOST_MATCHES]]
    return found


_EVENT_TONES = {
    "approved": "good",
    "passed": "good",
    "rejected": "bad",
    "reopened": "warn",
    "dropped": "warn",
}
_EVENTS_ON_A_SCREEN = 30


def command(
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

        return reply(statistics(project_store(), name), _statistics)
    most = _EVENTS_ON_A_SCREEN if name is None and sys.stdout.isatty() else None
    return reply(log(project_store(), name, grep, located(file)), lambda data: _log(data, most))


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
            yield ["  ", ("accent", entry["task"]), "  ", ("title", flat(entry["title"]))]
        last_day, last_task = day, entry["task"]
        tone = _EVENT_TONES.get(entry["event"].rpartition(" ")[2], "plain")
        said = ": ".join(filter(None, [entry.get("by", "").partition(" <")[0], entry.get("detail")]))
        event = flat(entry["event"]).ljust(16 if said else 0)
        yield [("quiet", f"    {minute:5}  "), (tone, event), f" {flat(said)}".rstrip()]
    if most and events[most:]:
        yield ("quiet", f"\nand {len(events) - most} earlier events: arc log | less")


def _found(found: "Found") -> Iterator[Line]:
    status = found["status"]
    yield [
        ("accent", found["id"]),
        ("quiet", f"  {on_the_clock(found['timestamp'])[:10]}  "),
        (STATUS_TONES[status], status if status in ("done", "dropped") else f"{status} in {found['phase']}"),
        ("title", f"  {flat(found['title'])}"),
    ]
    fields = [
        *((match["where"], match["text"]) for match in found.get("matches", [])),
        ("file", found.get("change")),
        *(("step", text) for text in found.get("steps", [])),
        *(("promise", f"{p['name']} {p['text']}  $ {p['check']}") for p in found.get("promises", [])),
        ("why", found.get("why")),
        ("approaches", found.get("approaches")),
        *(("answered", text) for text in found.get("answers", [])),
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
