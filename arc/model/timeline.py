"""A history's events, as they are told to a reader."""

from datetime import UTC, datetime
from typing import NotRequired, TypedDict

from arc.model.events import Approval, Event, Run
from arc.model.records import PLAN
from arc.model.task import Task
from arc.model.text import some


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
        if unmet := [verdict["id"] for verdict in event.get("verdicts", []) if not verdict["met"]]:
            parts.append(f"not met: {some(unmet)}")
        if accepted := event.get("out_of_scope"):
            parts.append(f"accepted out of scope: {some(accepted)}")
    return "; ".join(parts)


def how_it_passed(task: Task, passed: Approval) -> str:
    if granter := task.granter(passed):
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
    if event["kind"] == "approved" and "waiver" in event:
        return [f"waived: {event['waiver']}"]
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
