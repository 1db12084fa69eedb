"""A history as it is told to a reader, and added up: where the time goes, and how often a person stepped in."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median
from typing import NamedTuple, NotRequired, TypedDict

from arc.rules.shapes import PLAN, Approval, Event, Run
from arc.rules.task import Task, added_files
from arc.rules.text import some


class Entry(TypedDict):
    task: str
    title: str
    event: str
    timestamp: str
    by: NotRequired[str]
    detail: NotRequired[str]


def verb_of(event: Event) -> str:
    """Also of an event from the first format, whose kind is `other`."""
    return event["event"].rpartition(" ")[2]


def entries(task: Task) -> list[Entry]:
    """The latest first."""
    result = []
    for event in reversed(task.events):
        entry: Entry = {
            "task": task.id,
            "title": task.state["title"],
            "event": event["event"],
            "timestamp": event["timestamp"],
        }
        if by := who(event):
            entry["by"] = by
        if text := detail(task, event):
            entry["detail"] = text
        result.append(entry)
    return result


def who(event: Event) -> str | None:
    """Who decided, if the event is a decision."""
    if event["kind"] == "reopened":
        return "the agent" if "agent" in event else event["by"].strip()
    if event["kind"] == "approved" or event["kind"] == "rejected" or event["kind"] == "dropped":
        return event["by"].strip()
    return None


def detail(task: Task, event: Event) -> str:
    parts = remarks(event)
    if event["kind"] == "done":
        parts.append(some(list(event["steps"]), 12))
    elif event["kind"] == "run":
        parts += _of_run(event)
    elif event["kind"] == "passed":
        parts.append(how_it_passed(task, event))
    elif event["kind"] == "approved":
        if "through" in event:
            parts.append(f"granted the gates through {event['through']}")
        parts += [
            f"{a['id']} {a['answer']}{' (as advised)' if a['advised'] else ''}"
            for a in event.get("answers", [])
        ]
        if unmet := [verdict["id"] for verdict in event.get("verdicts", []) if not verdict["met"]]:
            parts.append(f"not met: {some(unmet)}")
        if accepted := event.get("out_of_scope"):
            parts.append(f"accepted out of scope: {some(accepted)}")
    return "; ".join(parts)


def how_it_passed(task: Task, passed: Approval) -> str:
    granter = task.granter(passed)
    if granter and passed.get("widens"):
        decided = [a["plan"] for a in task.chain if a["kind"] == "approved" and "plan" in a]
        added = some(added_files(decided[-1], passed["plan"])) if decided else ""
        how = f"{granter['by'].strip()} approved the plan, and only what was added went unseen: {added}"
    elif granter:
        how = f"nobody looked: allowed by {granter['by'].strip()} with --through {granter.get('through')}"
    elif passed["phase"] == PLAN:
        how = f"inherited from task {task.amends}"
    else:
        how = "with no gate"
    return f"{how}; its test was seen to fail" if "tests" in passed else how


def _of_run(run: Run) -> list[str]:
    failed = [", ".join(r["ids"]) or f"`{r['command']}`" for r in run["results"] if r["exit"] != 0]
    outcome = f"failing: {some(failed)}" if failed else f"{len(run['results'])} passed"
    parts = [f"before any work, {outcome}" if run.get("baseline") else outcome] if run["results"] else []
    return parts + [f"the break of {trial['id']}: {trial['outcome']}" for trial in run.get("trials", [])]


def remarks(event: Event) -> list[str]:
    """What a person, or a blocked agent, wrote with it."""
    if event["kind"] == "rejected":
        comments = [f"{comment['place']}: {comment['text']}" for comment in event.get("comments", [])]
        return [text for text in (event["reason"], *comments) if text]
    if event["kind"] == "dropped" and "reason" in event:
        return [event["reason"]]
    if event["kind"] == "approved":
        return [*([f"waived: {event['waiver']}"] if "waiver" in event else []), *event.get("remarks", [])]
    if event["kind"] == "drafted" and "blocked" in event:
        return [f"blocked: {event['blocked']}"]
    return []


def moment(timestamp: str) -> datetime | None:
    """The first format's times have no offset, and are ordered as if they were UTC."""
    try:
        time = datetime.fromisoformat(timestamp)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def seconds(timestamp: str) -> float:
    time = moment(timestamp)
    return time.timestamp() if time else 0


def on_the_clock(timestamp: str) -> str:
    """Day and minute in the reader's time zone. A time with no offset stays as written."""
    try:
        time = datetime.fromisoformat(timestamp)
        return f"{time.astimezone() if time.tzinfo else time:%Y-%m-%d %H:%M}"
    except (ValueError, OverflowError, OSError):
        return timestamp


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
        "phases": [
            _phase_stats(name, [t.phases[name] for t in tallies if name in t.phases]) for name in order
        ],
        "plans_changed": counts["plans_changed"],
        "out_of_scope": counts["out_of_scope"],
        "waivers": counts["waivers"],
    }


def _phase_of(event: Event) -> str:
    if event["kind"] == "other":  # the first format names none
        return event["event"].rpartition(" ")[0] or PLAN
    return event["phase"]


def _phase_stats(name: str, shares: list[Counter[str]]) -> PhaseStats:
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
