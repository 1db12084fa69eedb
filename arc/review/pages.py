"""The engine's facts, put into the templates."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from arc.changes.tree import Tree
from arc.gate.gate import Gate
from arc.model import digest, timeline
from arc.model.errors import ArcError
from arc.model.records import PLAN
from arc.model.report import Report
from arc.model.task import Task
from arc.model.text import count, printable, some
from arc.model.waves import waves
from arc.render import terminal, words
from arc.review import drafts, files, prose
from arc.storage import tasks
from arc.storage.index import list_tasks
from arc.storage.store import Store
from arc.verbs import decisions, status

CLOSED_AT_ONCE = 20


class Frame(NamedTuple):
    """What every page has."""

    root: str
    project: str
    may_decide: bool


class Card(NamedTuple):
    task: Task
    status: str
    waits_for: str | None
    gate: Gate | None = None
    """If it waits for a decision."""


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _summary(report: Report) -> list[terminal.Line]:
    """The terminal's, from its first heading on."""
    return list(dropwhile(lambda line: line.tone != "heading", terminal.summary(report)))


_TEMPLATES = Environment(
    loader=PackageLoader("arc.review"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"inline": prose.inline, "clock": timeline.on_the_clock, "waves": waves, "some": some}
_TEMPLATES.globals |= {
    "blocks": prose.blocks,
    "comment_button": prose.COMMENT_BUTTON.__mod__,
    "count": count,
    "digest_of": digest.of_text,
    "entries": timeline.entries,
    "how_it_passed": timeline.how_it_passed,
    "PLAN": PLAN,
    "summary": _summary,
    "words": words,
}


def waiting(store: Store) -> Iterator[Gate]:
    """The gates at which a decision would be taken."""
    for row in list_tasks(store, refresh=False)[0]:
        if row["status"] == "waiting":
            with suppress(ArcError):
                yield decisions.at_gate(store, row["id"])


def news(gate: Gate) -> str:
    concerns = words.concerns_in_a_line(gate.concerns.shown)
    return printable(f"{gate.task.state['title']}: the {gate.name} gate. {concerns}".strip())


def index(store: Store, frame: Frame, skipped: int) -> str:
    """`skipped` says how many of the latest closed tasks to leave out."""
    overview = status.status(store, None, None, closed_too=True)
    statuses = {row["id"]: row["status"] for row in overview["tasks"]}
    gates = {gate.task.id: gate for gate in waiting(store)}
    closed = [id for id in statuses if statuses[id] in ("done", "dropped")]
    begun = [id for id in statuses if statuses[id] not in ("done", "dropped")]
    closed.sort(key=lambda id: _closed_at(store.root, id), reverse=True)

    def cards(ids: list[str]) -> Iterator[Card]:
        for id in ids:
            with suppress(ArcError):  # it was damaged a moment ago, and the next look will name it
                task = tasks.named(store, id)
                yield Card(task, statuses[id], tasks.waits_for(store, task), gates.get(id))

    # A queued task was started after the one that it waits for.
    in_order = sorted(cards(begun), key=lambda card: card.task.started)
    return _TEMPLATES.get_template("index.html").render(
        frame=frame,
        overview=overview,
        begun=in_order,
        closed=list(cards(closed[skipped : skipped + CLOSED_AT_ONCE])),
        skipped=skipped,
        earlier=len(closed[skipped + CLOSED_AT_ONCE :]),
    )


def version(found: Report) -> str:
    """It changes whenever the page would, and costs no diff."""
    standing = found.standing
    return digest.of_data([found.task.state, standing.status, found[2:]])


def task(store: Store, frame: Frame, found: Report, opened: Collection[str]) -> str:
    """`opened` has the ids of the files and folders that the reader asked to see whole."""
    tree = Tree(store.root)
    return _TEMPLATES.get_template("task.html").render(
        frame=frame,
        found=found,
        task=found.task,
        diffs=files.for_the_page(tree, found, opened),
        draft=drafts.load(store, tree, found).model_dump_json()
        if found.decision and frame.may_decide
        else "",
        version=version(found),
    )


def refusal(frame: Frame, message: str, hint: str) -> str:
    return _TEMPLATES.get_template("refusal.html").render(frame=frame, message=message, hint=hint)


@lru_cache(maxsize=100_000)
def _closed_at(root: str, task_id: str) -> tuple[float, str]:
    """A closed task gets no further event, so each is read once."""
    with suppress(ArcError):
        task = tasks.named(Store(root), task_id)
        return timeline.seconds(task.events[-1]["timestamp"]), task.started
    return 0, ""
