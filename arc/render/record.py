"""A finished task on one Markdown page, for a reader who has only a git host's file view.

It is derived from the state. Nothing reads it back, and no approval names it.
"""

from collections.abc import Iterator
from urllib.parse import quote

from arc.model import timeline
from arc.model.events import Event
from arc.model.evidence import Evidence
from arc.model.report import Report
from arc.render import words
from arc.render.markup import code, plain

_MOST_FILES = 200


def page(report: Report) -> str:
    task, state = report.task, report.task.state
    links = [_link(plain(name), path) for name, path in state["artifacts"].items()]
    lines = [
        f"# {plain(state['title'])}\n",
        f"Task {code(task.id)}, workflow {code(state['workflow'])}, done {_time(task.chain[-1])}.\n",
        f"It follows up task {code(task.amends)}." if task.amends else f"Read: {', '.join(links)}.",
    ]
    parts = {"Concerns": _concerns, "Evidence": _evidence, "Files": _files, "Decisions": _decisions}
    for heading, items in parts.items():
        if found := list(items(report)):
            lines += [f"\n## {heading}\n", *found]
    source = _link("the task's state", f".arc/states/{task.id}.state.json")
    lines.append(f"\nArc wrote this page from {source}. The state is the record; `arc check` verifies it.\n")
    return "\n".join(lines)


def _concerns(report: Report) -> Iterator[str]:
    return (f"- Accepted: {plain(concern['text'])}" for concern in report.concerns)


def _evidence(report: Report) -> Iterator[str]:
    for row in report.rows:
        yield f"- **{plain(row.criterion['id'])}** {plain(row.criterion['text'])}"
        yield f"  - {_check(row.evidence)}" if row.evidence else "  - No check: left to judgement."
        if row.verdict:
            yield f"  - Verdict: {'met' if row.verdict['met'] else '**NOT MET**'}. {plain(row.verdict['why'])}"
        if row.trial:
            yield f"  - Break {plain(row.trial['outcome'])}: {code(words.break_of(row.trial))}"
    for evidence in report.other_evidence:
        promises = f", for the promise {plain(evidence.check.name)}" if evidence.check.promises else ""
        yield f"- {_check(evidence)}{promises}"


def _check(evidence: Evidence) -> str:
    outcome = "passed" if evidence.outcome == "passed" else f"**{evidence.outcome}**"
    remarks = words.remarks_on(evidence)
    return f"Check {outcome}: {code(evidence.check.command)}" + (f" ({plain(remarks)})" if remarks else "")


def _files(report: Report) -> Iterator[str]:
    files = sorted(report.files, key=lambda file: (not file.out_of_scope, file.path))
    for file in files[:_MOST_FILES]:
        name = _link(plain(file.path), file.path) if file.change["after"] else plain(file.path)
        yield f"- {file.kind} {name}{' (**out of scope**, accepted)' if file.out_of_scope else ''}"
    if rest := files[_MOST_FILES:]:
        yield f"- and {len(rest)} more"


def _decisions(report: Report) -> Iterator[str]:
    task = report.task
    for event in task.events:
        told = f"- {_time(event)}: **{plain(event['event'])}**"
        if timeline.verb_of(event) == "approved" and event not in task.chain:
            yield f"{told} (history only: not an approval in force)"
        elif event["kind"] == "passed" and event in task.chain:
            yield f"{told}, {plain(timeline.detail(task, event))}"
        elif who := timeline.who(event):
            how = ", ".join(
                filter(None, [str(event.get("channel", "")), "signed" if "signature" in event else ""])
            )
            yield f"{told} by {plain(who)}" + (f" ({plain(how)})" if how else "")
            if detail := timeline.detail(task, event):
                yield f"  - Note: {plain(detail)}"


def _time(event: Event) -> str:
    written = event["timestamp"]
    return plain(written[:16].replace("T", " ") + " UTC" if written.endswith("+00:00") else written)


def _link(label: str, path: str) -> str:
    target = path.removeprefix(".arc/") if path.startswith(".arc/") else f"../{path}"
    return f"[{label}](../{quote(target, errors='backslashreplace')})"
