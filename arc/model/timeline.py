"""A history's events, as they are told to a reader."""

from datetime import UTC, datetime
from typing import NotRequired, TypedDict

from arc.model.records import Event
from arc.model.requirements import label
from arc.model.task import Task, verb_of
from arc.model.text import some


class Entry(TypedDict):
    task: str
    title: str
    event: str
    timestamp: str
    by: NotRequired[str]
    detail: NotRequired[str]


def entries(task: Task) -> list[Entry]:
    """The latest first."""
    result = []
    for event in reversed(task.state["history"]):
        entry: Entry = {
            "task": task.id,
            "title": task.state["title"],
            "event": event["event"],
            "timestamp": event["timestamp"],
        }
        if verb_of(event) in ("approved", "rejected", "reopened", "dropped") and "by" in event:
            entry["by"] = event["by"].strip()
        if text := detail(event):
            entry["detail"] = text
        result.append(entry)
    return result


def detail(event: Event) -> str:
    verb, parts = verb_of(event), remarks(event)
    if verb == "done":
        parts.append(some(list(event.get("steps", {})), 12))
    if verb == "run":
        results = event.get("results", [])
        failed = [label(result) for result in results if result["exit"] != 0]
        outcome = f"failing: {some(failed)}" if failed else f"{len(results)} passed"
        parts.append(f"before any work, {outcome}" if event.get("baseline") else outcome)
    if verb == "approved":
        if unmet := [verdict["id"] for verdict in event.get("verdicts", []) if not verdict["met"]]:
            parts.append(f"not met: {some(unmet)}")
        if stray := event.get("out_of_scope"):
            parts.append(f"accepted out of scope: {some(stray)}")
    return "; ".join(parts)


def remarks(event: Event) -> list[str]:
    """What a person wrote with a decision."""
    comments = [f"{comment['place']}: {comment['text']}" for comment in event.get("comments", [])]
    waiver = [f"waived: {event['waiver']}"] if "waiver" in event else []
    return [text for text in (event.get("reason"), *comments, *waiver) if text]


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
