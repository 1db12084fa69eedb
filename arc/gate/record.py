"""A finished task on one Markdown page, for a reader who has only a git host's file view.

It is derived from the state. Nothing reads it back, and no approval names it.
"""

from collections.abc import Iterator
from urllib.parse import quote

from arc.history.log import kind_of
from arc.model import timeline, trace
from arc.model.records import Event
from arc.model.task import Task, verb_of
from arc.model.text import slug_of
from arc.render.markup import code, plain
from arc.storage.store import Store, state_path

_MOST_FILES = 200


def write(store: Store, task: Task) -> None:
    path = f".arc/reports/{task.id}-{slug_of(task.state['slug'])}.record.md"
    if path in task.state["artifacts"].values():  # the workflow has a phase named `record`
        path = path.removesuffix(".md") + ".task.md"
    store.save(path, "\n".join(_lines(task)) + "\n")


def _lines(task: Task) -> Iterator[str]:
    state = task.state
    links = [_link(plain(name), path) for name, path in state["artifacts"].items()]
    yield f"# {plain(state['title'])}\n"
    yield f"Task {code(task.id)}, workflow {code(state['workflow'])}, done {_time(task.chain[-1])}.\n"
    yield f"Read: {', '.join(links)}."
    for heading, items in (("Evidence", _evidence), ("Files", _files), ("Decisions", _decisions)):
        if lines := list(items(task)):
            yield from (f"\n## {heading}\n", *lines)
    source = _link("the task's state", state_path(task.id))
    yield f"\nArc wrote this page from {source}. The state is the record; `arc check` verifies it."


def _evidence(task: Task) -> Iterator[str]:
    checks = trace.final_checks(task)
    traces = trace.traces(task.plan, [], checks, trace.approved_verdicts(task))
    for row in traces:
        yield f"- **{plain(row.criterion['id'])}** {plain(row.criterion['text'])}"
        yield f"  - {_check(row.check)}" if row.check else "  - No check: left to judgement."
        if row.verdict:
            yield f"  - Verdict: {'met' if row.verdict['met'] else '**NOT MET**'}. {plain(row.verdict['why'])}"
    yield from (f"- {_check(check)}" for check in checks if all(check != row.check for row in traces))


def _check(check: trace.Check) -> str:
    outcome = "passed" if check.outcome == "passed" else f"**{check.outcome.upper()}**"
    return f"Check {outcome}: {code(check.command)}"


def _files(task: Task) -> Iterator[str]:
    stray = {path for approval in task.chain for path in approval.get("out_of_scope", [])}
    paths = sorted(task.accepted, key=lambda path: (path not in stray, path))
    for path in paths[:_MOST_FILES]:
        change = task.accepted[path]
        name = _link(plain(path), path) if change["after"] else plain(path)
        yield f"- {kind_of(change)} {name}{' (**out of scope**, accepted)' if path in stray else ''}"
    if paths[_MOST_FILES:]:
        yield f"- and {len(paths) - _MOST_FILES} more"


def _decisions(task: Task) -> Iterator[str]:
    for event in task.state["history"]:
        verb, told = verb_of(event), f"- {_time(event)}: **{plain(event['event'])}**"
        if verb == "passed" and event in task.chain:
            yield f"{told}, with no gate"
        elif verb == "approved" and event not in task.chain:
            yield f"{told} (history only: not an approval in force)"
        elif verb in ("approved", "rejected", "reopened"):
            how = [event.get("channel", ""), "signed" if "signature" in event else ""]
            channel = f" ({plain(', '.join(filter(None, how)))})" if any(how) else ""
            yield f"{told} by {plain(event.get('by', 'someone'))}{channel}"
            if detail := timeline.detail(event):
                yield f"  - Note: {plain(detail)}"


def _time(event: Event) -> str:
    written = event["timestamp"]
    return plain(written[:16].replace("T", " ") + " UTC" if written.endswith("+00:00") else written)


def _link(label: str, path: str) -> str:
    target = path.removeprefix(".arc/") if path.startswith(".arc/") else f"../{path}"
    return f"[{label}](../{quote(target, errors='backslashreplace')})"
