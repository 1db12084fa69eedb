"""The engine's facts, put into the templates."""

from contextlib import suppress
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from arc.model import digest, timeline
from arc.model.errors import ArcError
from arc.model.next_action import next_action
from arc.model.records import PLAN
from arc.model.report import Report
from arc.model.task import Task
from arc.model.text import printable
from arc.model.waves import waves
from arc.render import terminal
from arc.review import files, prose
from arc.review.contents import Contents
from arc.review.diff import Difference
from arc.storage import tasks
from arc.storage.index import Row
from arc.storage.store import Store
from arc.verbs import status

_MOST_CLOSED = 20


class Frame(NamedTuple):
    """What every page has."""

    root: str
    project: str
    may_decide: bool


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = Environment(
    loader=PackageLoader("arc.review"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"inline": prose.inline, "clock": timeline.on_the_clock, "waves": waves}
_TEMPLATES.globals |= {
    "blocks": prose.blocks,
    "Difference": Difference,
    "PLAN": PLAN,
    "summary": terminal.summary,
}


def index(store: Store, frame: Frame) -> str:
    overview = status.status(store, None, None, closed_too=True)
    closed = [row for row in overview["tasks"] if row["status"] in ("done", "dropped")]
    begun = _with_tasks(store, [row for row in overview["tasks"] if row["status"] not in ("done", "dropped")])
    waiting = [(row, task) for row, task in begun if row["status"] == "waiting"]
    by_phase: dict[str, list[tuple[Row, Task]]] = {}
    for row, task in sorted(begun, key=lambda pair: pair[1].position(pair[1].phase["name"])):
        if row["status"] != "waiting":
            by_phase.setdefault(task.phase["name"], []).append((row, task))
    return _TEMPLATES.get_template("index.html").render(
        frame=frame,
        overview=overview,
        waiting=waiting,
        by_phase=by_phase,
        closed=_with_tasks(store, closed[:_MOST_CLOSED]),
        earlier=len(closed[_MOST_CLOSED:]),
    )


def version(found: Report) -> str:
    """It changes whenever the page would, and costs no diff."""
    standing = found.standing
    return digest.of_data([found.task.state, standing.status, found[2:]])


def task(store: Store, frame: Frame, found: Report) -> str:
    shown = files.for_the_page(store, found.files)
    return _TEMPLATES.get_template("task.html").render(
        events=timeline.entries(found.task),
        next=next_action(found.task, found.standing),
        frame=frame,
        found=found,
        task=found.task,
        files=shown,
        keys={file.path: file.key for file in shown},
        version=version(found),
    )


def one_file(store: Store, found: Report, key: str, *, whole: bool) -> str:
    """Only a change of this task, and only in the version that the page listed."""
    for changed in found.files:
        if files.key_of(changed) == key:
            file = files.ShownFile(Contents(store, [changed]), changed)
            return _TEMPLATES.get_template("one_file.html").render(found=found, file=file, whole=whole)
    raise ArcError("no_such_file", "That file has changed since the page was shown.", "Reload the page.")


def refusal(frame: Frame, error: ArcError) -> str:
    return _TEMPLATES.get_template("refusal.html").render(frame=frame, error=error)


def _with_tasks(store: Store, rows: list[Row]) -> list[tuple[Row, Task]]:
    found = []
    for row in rows:
        with suppress(ArcError):  # it was damaged a moment ago, and the next look will name it
            found += [(row, whole)] if (whole := tasks.read(store, row["id"])) else []
    return found
