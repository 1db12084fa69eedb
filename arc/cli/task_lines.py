"""A task, as a person reads it. Titles come last on a line, so that text of any width lines up."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from arc.cli import output
from arc.cli.output import Line, Span
from arc.model.results import Result
from arc.model.text import some, told_counts
from arc.storage import tasks
from arc.storage.store import Store
from arc.verbs.view import TaskView

if TYPE_CHECKING:
    from arc.verbs.resume import Briefing
    from arc.verbs.verified import Verified

STATUS_TONES = {"working": "accent", "waiting": "warn", "stale": "bad", "done": "good", "dropped": "quiet"}
_MOST_STEPS = 10
_MOST_PATHS = 30


def task(view: TaskView) -> Iterator[Line]:
    yield from _head(view)
    yield from _next(view)


def verified(view: "Verified") -> Iterator[Line]:
    yield from _head(view)
    for tried in view.get("breaks", []):
        yield _field(
            "break", ("good" if tried["caught"] else "bad", f"{tried['id']} {tried.get('outcome', 'caught')}")
        )
    yield from _next(view)


def briefing(view: "Briefing") -> Iterator[Line]:
    yield from _head(view)
    for criterion in view.get("criteria", []):
        check = f"  $ {criterion['check']}" if criterion["check"] else ""
        yield _field("criterion", f"{criterion['id']} {criterion['text']}", ("quiet", check))
    if changed := view.get("changed"):
        yield _field("changed", some(changed, _MOST_PATHS))
    if "evidence" in view:
        yield _field("evidence", view["evidence"])
    if rejection := view.get("rejection"):
        yield _field("sent back", ("warn", rejection["reason"]))
        for comment in rejection["comments"]:
            yield _field("", ("warn", f"{comment['place']}: {comment['text']}"))
    yield from _next(view)


def report_check(number: int, count: int, command: str, result: Result | None) -> None:
    if result is None:
        output.say([[("quiet", f"[{number}/{count}] "), f"$ {command}"]], sys.stderr)
    else:
        tests = f": {told_counts(result['counts'])}" if "counts" in result else ""
        outcome = ("good", "passed") if result["exit"] == 0 else ("warn", "failed")
        output.say([["      ", outcome, ("quiet", f" in {result['seconds']:.1f} s{tests}")]], sys.stderr)


def _head(view: TaskView) -> Iterator[Line]:
    # A view is kept small for the model. A person also gets the other phases and the steps' text.
    whole = tasks.read(Store.find("."), view["id"])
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
    yield _field(view["workflow"], *phases[:-1])
    gate = f" at the {view['gate']} gate" if "gate" in view else ""
    yield _field("status", (STATUS_TONES[view["status"]], view["status"] + gate))
    if whole and whole.grant and not whole.closed:
        yield _field("granted", f"through {whole.grant['through']}, by {whole.grant['by']}")
    for name, path in view["artifacts"].items():
        yield _field(name, path)
    steps = view["steps"]
    shown = steps if len(steps) <= _MOST_STEPS else [step for step in steps if not step["done"]][:_MOST_STEPS]
    for step in shown:
        text = step.get("text") or texts.get(step["id"], "")
        text = text if "text" in step or len(text) <= 70 else text[:69] + "…"
        files = f"  (wave {step['wave']}: {', '.join(step['files'])})" if "wave" in step else ""
        mark: Span = ("good", "✓") if step["done"] else ("quiet", "·")
        yield _field("steps" if step is shown[0] else "", mark, f" {step['id']} {text}", ("quiet", files))
    if shown != steps:
        yield _field("" if shown else "steps", f"{sum(step['done'] for step in steps)} of {len(steps)} done")
    if view.get("writable"):
        yield _field("may write", some(view["writable"], _MOST_PATHS))
    if view.get("out_of_scope") and "concerns" not in view:
        yield _field("changed", ("bad", f"out of scope: {some(view['out_of_scope'], _MOST_PATHS)}"))
    yield from (_field("concern", ("bad", concern["text"])) for concern in view.get("concerns", []))
    yield from (_field("note", ("warn", note)) for note in view.get("notes", []))


def _next(view: TaskView) -> Iterator[Line]:
    if "guidance" in view:
        yield _field("guidance", view["guidance"])
    actor = {"agent": " (agent)", "person": " (person)"}.get(view["next"]["actor"], "")
    yield [("title", f"Next{actor}: "), view["next"]["text"]]


def _field(name: str, *value: str | Span) -> Line:
    return [("quiet", f"  {name:9} "), *value]
