"""The engine's facts, put into the templates. An artifact's Markdown can run, fetch and hide nothing."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from arc.changes.tree import Tree
from arc.commands.approve import at_gate
from arc.commands.status import status
from arc.commands.view import home_of
from arc.formats.markdown import Artifact
from arc.gate import Gate, wording
from arc.gate.report import Report
from arc.history import timeline
from arc.review import drafts, files
from arc.rules import digest
from arc.rules.errors import ArcError
from arc.rules.scope import waves
from arc.rules.shapes import PLAN
from arc.rules.text import count, folded, printable, some
from arc.store import Store, tasks
from arc.store.index import list_tasks

CLOSED_AT_ONCE = 20
# A link's definition would be text that the agent reads and the person does not see.
_MARKDOWN = MarkdownIt("js-default").disable(["image", "reference"])
_COMMENT_BUTTON = Markup(
    '<button type="button" class="add-comment" aria-label="Comment on {}" title="Comment (c)">+</button>'
)


class Frame(NamedTuple):
    """What every page has."""

    root: str
    project: str
    may_decide: bool


def index_page(store: Store, frame: Frame, skipped: int) -> str:
    """`skipped` says how many of the latest closed tasks to leave out."""
    overview = status(store, None, None, closed_too=True)
    statuses = {row["id"]: row["status"] for row in overview["tasks"]}
    homes = {}
    for row in overview.get("worktrees", []):
        if (home := home_of(store, row["id"])).root == row["worktree"]:
            homes[row["id"]], statuses[row["id"]] = home, row["status"]
    gates = {gate.task.id: gate for gate in _waiting(store)}
    closed = [id for id in statuses if statuses[id] in ("done", "dropped")]
    begun = [id for id in statuses if statuses[id] not in ("done", "dropped")]
    closed.sort(key=lambda id: _closed_at(store.root, id), reverse=True)

    def cards(ids: list[str]) -> Iterator[dict[str, object]]:
        for id in ids:
            with suppress(ArcError):  # it was damaged a moment ago, and the next look will name it
                task = tasks.named(homes.get(id, store), id)
                after = tasks.waits_for(homes.get(id, store), task)
                yield {"task": task, "status": statuses[id], "waits_for": after, "gate": gates.get(id)}

    return render(
        "index.html",
        frame=frame,
        problems=overview["problems"],
        worktrees={id: Path(home.root).name for id, home in homes.items()},
        begun=list(cards(begun)),
        closed=list(cards(closed[skipped : skipped + CLOSED_AT_ONCE])),
        skipped=skipped,
        earlier=len(closed[skipped + CLOSED_AT_ONCE :]),
    )


def task_page(
    store: Store, frame: Frame, found: Report, opened: Collection[str], reading: Collection[str]
) -> str:
    tree = Tree(store.root)
    draft = drafts.load(store, tree, found).model_dump() if frame.may_decide else None
    diffs = files.for_the_page(tree, found, opened, reading)
    return render(
        "task.html",
        frame=frame,
        found=found,
        task=found.task,
        diffs=diffs,
        draft=draft,
        version=version(found),
    )


def version(found: Report) -> str:
    """It changes whenever the page would, and costs no diff."""
    return digest.of_data([found.task.state, found.standing.status, found[2:]])


def news(store: Store) -> list[dict[str, str]]:
    """What the browser may tell a person who is in another window."""
    return [{"id": gate.task.id, "digest": gate.digest, "text": _in_a_line(gate)} for gate in _waiting(store)]


def _in_a_line(gate: Gate) -> str:
    worst = [concern["text"] for concern in gate.concerns.shown[:1]]
    return printable(" ".join([f"{gate.task.state['title']}: the {gate.name} gate.", *worst]))


def _waiting(store: Store) -> Iterator[Gate]:
    """The gates at which a decision would be taken, in every worktree."""
    for place in (store, *tasks.other_worktrees(store)):
        for row in list_tasks(place, refresh=False)[0]:
            with suppress(ArcError):
                if row["status"] == "waiting" and home_of(store, row["id"]).root == place.root:
                    yield at_gate(place, row["id"])


@lru_cache(maxsize=100_000)
def _closed_at(root: str, task_id: str) -> tuple[float, str]:
    """A closed task gets no further event, so each is read once."""
    with suppress(ArcError):
        task = tasks.named(Store(root), task_id)
        return timeline.seconds(task.events[-1]["timestamp"]), task.started
    return 0, ""


def render(name: str, **values: object) -> str:
    return _templates().get_template(name).render(values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("arc.review"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"inline": inline, "waves": waves, "some": some, "digest": digest.of_text}
    templates.globals |= {"blocks": blocks, "comment_button": _COMMENT_BUTTON.format, "count": count}
    templates.globals |= {"history": timeline, "words": wording, "PLAN": PLAN}
    return templates


class Block(NamedTuple):
    line: int
    html: Markup
    takes_comment: bool
    """A heading takes none, and in a list each item takes its own."""


def blocks(text: str, title: str) -> Iterator[Block]:
    """Each paragraph, list or table, with its line in the file."""
    pending: list[Token] = []
    for token in _MARKDOWN.parse(printable(Artifact(text).body)):
        pending.append(token)
        if token.level == 0 and token.nesting <= 0:
            first = pending[0]
            if not (first.tag == "h1" and folded(pending[1].content) == folded(title)):
                line = first.map[0] + 1 if first.map else 1
                yield Block(line, _html(pending), not re.match("heading|.*_list", first.type))
            pending = []


def inline(text: str) -> Markup:
    """One line of a plan or of a message, in which only backticks mean anything."""
    pieces = printable(text).split("`")
    if len(pieces) % 2 == 0:
        return Markup.escape("`".join(pieces))
    return Markup().join(Markup("<code>%s</code>") % p if i % 2 else p for i, p in enumerate(pieces))


def _html(tokens: list[Token]) -> Markup:
    shown = []
    for token in tokens:
        shown.append(token)
        if token.type.startswith("heading"):  # below the page's own, so that none passes for the engine's
            token.tag = "h3" if token.tag in ("h1", "h2") else "h4"
        if alignment := token.attrs.pop("style", None):  # the content policy allows no inline style
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        if token.type == "list_item_open" and token.map:
            line = token.map[0] + 1
            token.attrs |= {"class": "block", "data-line": line}
            shown.append(Token("html_inline", "", 0, content=_COMMENT_BUTTON.format(f"line {line}")))
        for child in token.children or ():
            if child.type == "link_open":
                _open_elsewhere(child)
    return Markup(_MARKDOWN.renderer.render(shown, _MARKDOWN.options, {}))


def _open_elsewhere(link: Token) -> None:
    """The page serves no file of the project, so a link to one only names it."""
    target = str(link.attrs["href"])
    if re.match("https?://|mailto:", target, re.IGNORECASE):
        link.attrs |= {"rel": "noreferrer", "target": "_blank"}
    else:
        link.attrs = {"data-names": printable(_MARKDOWN.normalizeLinkText(target))}
