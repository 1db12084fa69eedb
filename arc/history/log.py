"""What happened, across tasks: the timeline, a search of their words, and why a file is as it is."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NotRequired, TypedDict, TypeVar, cast

from arc.changes.code import standing_now
from arc.history import stats
from arc.history.promises import Promises
from arc.history.renames import Renames
from arc.model import timeline
from arc.model.errors import ArcError, Problem
from arc.model.patterns import overlap
from arc.model.records import PLAN, Promise, State
from arc.model.report import kind_of
from arc.model.task import Task
from arc.model.text import folded, some, within_bytes
from arc.storage import tasks
from arc.storage.index import Row
from arc.storage.store import Store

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
    promises: NotRequired[list[Promise]]


class Log(TypedDict, total=False):
    """`events` for a timeline, `tasks` for a search. Either has the latest first."""

    events: list[timeline.Entry]
    tasks: list[Found]
    problems: list[Problem]


class Statistics(stats.Stats):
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
    tallies, problems = _ask_each(store, name, stats.tally)
    result = cast(Statistics, stats.add_up(tallies))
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


def path_from_root(store: Store, file: str) -> str:
    path = file.strip()
    if os.path.isabs(path):
        real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        with suppress(ValueError):  # it is on another drive
            path = os.path.relpath(real, store.root)
    path = posixpath.normpath(path.replace("\\", "/"))
    if not file.strip() or os.path.isabs(path) or path.split("/")[0] == "..":
        message = f"`{file}` is not a path in the project."
        raise ArcError("invalid_search", message, "Give a file or a folder, from the project's root.")
    return "" if path == "." else folded(path)


def is_within(path: str, folder: str) -> bool:
    """`folder` is from `path_from_root`, and may be a file."""
    return not folder or f"{folded(path)}/".startswith(f"{folder}/")


def _add_promises(store: Store, found: list[Found], folder: str) -> None:
    by_id = {task["id"]: task for task in found}
    for one in Promises(store).on(lambda path: is_within(path, folder)):
        if one.task in by_id:
            by_id[one.task].setdefault("promises", []).append(one.promise)


def _with_reasons(store: Store, task: Task, path: str, renames: Renames, found: Found) -> Found | None:
    history, changes = task.events, task.recorded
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
    if rejections := [timeline.detail(task, e) for e in reversed(history) if e["kind"] == "rejected"]:
        found["rejections"] = [within_bytes(text, 300) for text in rejections[:_MOST_MATCHES]]
    return found
