"""How the method is working: where the time goes, and how often a person had to step in."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple, TypedDict

from arc.model.events import Event
from arc.model.records import PLAN
from arc.model.task import Task
from arc.model.timeline import moment, verb_of


class Seconds(TypedDict):
    total: int
    median: int


class PhaseStats(TypedDict):
    phase: str
    tasks: int
    working: Seconds
    waiting: Seconds
    rejections: int


class Stats(TypedDict):
    open: int
    done: int
    dropped: int
    phases: list[PhaseStats]
    plans_changed: int
    out_of_scope: int
    waivers: int


class Tally(NamedTuple):
    """One task's share."""

    counts: Counter[str]
    phases: dict[str, Counter[str]]


def tally(task: Task) -> Tally:
    history = task.events
    approvals = [event for event in history if event["kind"] == "approved"]
    plans = {event.get("artifact") for event in task.chain if event["phase"] == PLAN}
    counts = Counter(
        plans_changed=int(len(plans) > 1),
        out_of_scope=len({path for event in approvals for path in event.get("out_of_scope", [])}),
        waivers=sum("waiver" in event for event in approvals),
    )
    counts["dropped" if task.dropped else "done" if task.closed else "open"] = 1

    phases: dict[str, Counter[str]] = {name: Counter() for name in task.phases}
    at_gate = False
    for earlier, event in pairwise(history):
        verb = verb_of(event)
        at_gate = verb_of(earlier) == "drafted" or (at_gate and verb_of(earlier) == "run")
        # `reopened` names where the task goes, and not where the time was spent.
        own = phases.setdefault(_phase_of(earlier if verb == "reopened" else event), Counter())
        start, end = moment(earlier["timestamp"]), moment(event["timestamp"])
        spent = max(0, round((end - start).total_seconds())) if start and end else 0
        own["waiting" if at_gate and verb not in ("drafted", "done") else "working"] += spent
        own["rejections"] += verb == "rejected"
    return Tally(counts, {name: own for name, own in phases.items() if own})


def add_up(tallies: Sequence[Tally]) -> Stats:
    counts = sum((one.counts for one in tallies), Counter[str]())
    order: list[str] = []
    for names in dict.fromkeys(tuple(one.phases) for one in tallies):
        for i, name in enumerate(names):  # a workflow's own phase goes where it has it
            if name not in order:
                order.insert(order.index(names[i - 1]) + 1 if i else 0, name)
    return {
        "open": counts["open"],
        "done": counts["done"],
        "dropped": counts["dropped"],
        "phases": [_phase(name, [t.phases[name] for t in tallies if name in t.phases]) for name in order],
        "plans_changed": counts["plans_changed"],
        "out_of_scope": counts["out_of_scope"],
        "waivers": counts["waivers"],
    }


def _phase_of(event: Event) -> str:
    if event["kind"] == "other":  # the first format names none
        return event["event"].rpartition(" ")[0] or PLAN
    return event["phase"]


def _phase(name: str, shares: list[Counter[str]]) -> PhaseStats:
    def seconds(kind: str) -> Seconds:
        each = [share[kind] for share in shares]
        return {"total": sum(each), "median": round(median(each))}

    return {
        "phase": name,
        "tasks": len(shares),
        "working": seconds("working"),
        "waiting": seconds("waiting"),
        "rejections": sum(share["rejections"] for share in shares),
    }
