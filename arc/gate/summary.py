"""A finished task in short, for a reader on a git host: as its record page, and as the text of a pull request."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, NotRequired, TypedDict
from urllib.parse import quote

from arc.gate import wording
from arc.gate.report import Report
from arc.gate.wording import Line
from arc.history import timeline
from arc.rules.errors import ArcError, FailureCode, Problem
from arc.rules.evidence import Evidence, break_of
from arc.rules.shapes import Approval, Concern, Event
from arc.rules.text import count, printable, some


class Failure(TypedDict):
    code: FailureCode
    message: str
    hint: str
    """Its commands stand in backticks, in the order in which they are to be run."""


class EvidenceRow(TypedDict):
    id: str | None
    """A criterion's; the project's own checks have none."""
    text: str
    check: str | None
    outcome: str | None
    remarks: str
    met: bool | None


class ApprovalRow(TypedDict):
    phase: str
    by: str
    channel: str
    timestamp: str
    signer: NotRequired[str]
    waiver: NotRequired[str]
    through: NotRequired[str]
    out_of_scope: NotRequired[list[str]]


class Unattended(TypedDict):
    """A gate that passed under a grant."""

    phase: str
    how: str
    timestamp: str


class TaskSummary(TypedDict):
    id: str
    title: str
    why: str
    evidence: list[EvidenceRow]
    concerns: list[Concern]
    findings: str
    approvals: list[ApprovalRow]
    unseen: list[Unattended]
    amends: NotRequired[str]


class Checked(TypedDict):
    base: str
    mode: str
    files: list[str]
    tasks: list[TaskSummary]
    notes: list[str]
    failures: list[Failure]


_WHY_CHARACTERS = 600
_Latest = Mapping[str, tuple[str, Evidence]]
"""For each command, the last task that ran it, and what came of that."""


def refusal(checked: Checked) -> ArcError | None:
    if not checked["failures"]:
        return None
    failures: list[Problem] = [
        {"code": f["code"], "message": f["message"], "hint": f["hint"]} for f in checked["failures"]
    ]
    listed = "\n".join(line.text for line in failure_lines(checked))
    return ArcError("unapproved_changes", listed, "Mend each, commit, and check again.", failures)


def summaries(reports: Sequence[Report], signers: Mapping[str, str]) -> list[TaskSummary]:
    """In the order in which the tasks were finished. `signers` goes by the id of an approval."""
    reports = sorted(reports, key=lambda report: timeline.seconds(report.task.chain[-1]["timestamp"]))
    latest = {e.check.command: (r.task.id, e) for r in reports for e in r.evidence if e.result}
    return [_summary(report, signers, latest) for report in reports]


def _summary(report: Report, signers: Mapping[str, str], latest: _Latest) -> TaskSummary:
    task, why = report.task, " ".join(report.why.split())
    gates = [task.approvals[phase] for phase in task.phases]
    # A person's approval of the plan stands behind any amendment that only added files under their grant.
    granters = [granter for approval in gates if (granter := task.granter(approval))]
    summary: TaskSummary = {
        "id": task.id,
        "title": task.state["title"],
        "why": why if len(why) <= _WHY_CHARACTERS else why[:_WHY_CHARACTERS] + "…",
        "concerns": report.concerns,
        "evidence": _evidence(report, latest),
        "findings": report.findings.text if report.findings else "",
        "approvals": [
            _approval(a, signers) for a in task.chain if a["kind"] == "approved" and a in (*gates, *granters)
        ],
        "unseen": [
            {"phase": a["phase"], "how": timeline.how_it_passed(task, a), "timestamp": a["timestamp"]}
            for a in gates
            if "grant" in a
        ],
    }
    if task.amends:
        summary["amends"] = task.amends
    return summary


def _approval(event: Approval, signers: Mapping[str, str]) -> ApprovalRow:
    approval: ApprovalRow = {
        "phase": event["phase"],
        "by": event["by"],
        "channel": event["channel"],
        "timestamp": event["timestamp"],
    }
    if event["id"] in signers:
        approval["signer"] = signers[event["id"]]
    if "waiver" in event:
        approval["waiver"] = event["waiver"]
    if "through" in event:
        approval["through"] = event["through"]
    if event.get("out_of_scope"):
        approval["out_of_scope"] = event["out_of_scope"]
    return approval


def _evidence(report: Report, latest: _Latest) -> list[EvidenceRow]:
    def row(id: str | None, text: str, own: Evidence | None, met: bool | None) -> EvidenceRow:
        if own is None:
            return {"id": id, "text": text, "check": None, "outcome": None, "remarks": "", "met": met}
        task_id, last = latest.get(own.check.command, (report.task.id, own))
        remarks = [wording.remarks_on(last)]
        if last.outcome != own.outcome:
            remarks.append(f"in the later task {task_id}; here it {own.outcome}")
        told = "; ".join(filter(None, remarks))
        return {
            "id": id,
            "text": text,
            "check": own.check.command,
            "outcome": last.outcome,
            "remarks": told,
            "met": met,
        }

    rows = [
        row(r.criterion["id"], r.criterion["text"], r.evidence, r.verdict["met"] if r.verdict else None)
        for r in report.rows
    ]
    for other in report.other_evidence:
        text = "The project's formatter" if other.check.is_formatter else "The project's check"
        rows.append(
            row(None, f"The promise {other.check.name}" if other.check.promises else text, other, None)
        )
    return rows


def plain(words: str) -> str:
    """Never put at the start of a line, where digits and dashes would mean something too."""
    flat = printable(" ".join(words.split()))
    escaped = re.sub(r"[\\`*_\[\]<>|&~#$!]|:(?=[^\s\d])|(?<=www)\.", r"\\\g<0>", flat)
    # A git host finds a mention after it has read the escapes, but not in code.
    return re.sub(r"(?<![A-Za-z0-9])@[A-Za-z0-9][A-Za-z0-9/@-]*", r"`\g<0>`", escaped)


def as_code(words: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    padding = " " if "`" in words else ""
    return padding.join([fence, printable(words.strip()).replace("\n", " ⏎ "), fence])


_MOST_FILES = 200


def record_page(report: Report) -> str:
    task, state = report.task, report.task.state
    links = [_link(plain(name), path) for name, path in state["artifacts"].items()]
    lines = [
        f"# {plain(state['title'])}\n",
        f"Task {as_code(task.id)}, workflow {as_code(state['workflow'])}, done {_time(task.chain[-1])}.\n",
        f"It follows up task {as_code(task.amends)}." if task.amends else f"Read: {', '.join(links)}.",
    ]
    parts = {"Concerns": _concerns, "Evidence": _record_evidence, "Files": _files, "Decisions": _decisions}
    for heading, items in parts.items():
        if found := list(items(report)):
            lines += [f"\n## {heading}\n", *found]
    source = _link("the task's state", f".arc/states/{task.id}.state.json")
    lines.append(f"\nArc wrote this page from {source}. The state is the record; `arc check` verifies it.\n")
    return "\n".join(lines)


def _concerns(report: Report) -> Iterator[str]:
    return (f"- Accepted: {plain(concern['text'])}" for concern in report.concerns)


def _record_evidence(report: Report) -> Iterator[str]:
    for row in report.rows:
        yield f"- **{plain(row.criterion['id'])}** {plain(row.criterion['text'])}"
        yield f"  - {_check(row.evidence)}" if row.evidence else "  - No check: left to judgement."
        if row.verdict:
            yield f"  - Verdict: {'met' if row.verdict['met'] else '**NOT MET**'}. {plain(row.verdict['why'])}"
        if row.trial:
            yield f"  - Break {plain(row.trial['outcome'])}: {as_code(break_of(row.trial))}"
    for evidence in report.other_evidence:
        promises = f", for the promise {plain(evidence.check.name)}" if evidence.check.promises else ""
        yield f"- {_check(evidence)}{promises}"


def _check(evidence: Evidence) -> str:
    outcome = "passed" if evidence.outcome == "passed" else f"**{evidence.outcome}**"
    remarks = wording.remarks_on(evidence)
    return f"Check {outcome}: {as_code(evidence.check.command)}" + (f" ({plain(remarks)})" if remarks else "")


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


_MOST_UNDER_ONE_HINT = 20


class _Gate(NamedTuple):
    timestamp: str
    phase: str
    who: str | None
    remarks: list[str]


def checked_text(checked: Checked) -> Iterator[Line]:
    """The failures come last, where a terminal or a log leaves the reader."""
    for task in checked["tasks"]:
        # A line break in users' text must not start what looks like a line of Arc's.
        yield from (Line(tone, words.replace("\n", " ⏎ ")) for tone, words in _task_lines(task))
        yield Line("plain", "")
    yield from (Line("warn", note) for note in checked["notes"])
    yield from failure_lines(checked)
    yield Line("bad" if checked["failures"] else "good", _verdict(checked) + ".")


def failure_lines(checked: Checked) -> Iterator[Line]:
    for hint, failures in _by_hint(checked).items():
        for failure in failures[:_MOST_UNDER_ONE_HINT]:
            yield Line("bad", f"✗ {failure['message']} [{failure['code']}]")
        if rest := failures[_MOST_UNDER_ONE_HINT:]:
            yield Line("bad", f"✗ and {len(rest):,} more")
        yield Line("plain", f"  {hint}")


def checked_markdown(checked: Checked) -> Iterator[str]:
    yield f"## Arc {'❌' if checked['failures'] else '✅'} {plain(_verdict(checked))}\n"
    for hint, failures in _by_hint(checked).items():
        for failure in failures[:_MOST_UNDER_ONE_HINT]:
            yield f"- {as_code(failure['code'])} {_prose(failure['message'])}"
        if rest := failures[_MOST_UNDER_ONE_HINT:]:
            yield f"- and {len(rest):,} more"
        yield f"\n**Next:** {_prose(hint)}\n"
    for task in checked["tasks"]:
        yield from (
            f"- ⚠️ **Concern** in {as_code(task['id'])}: {_prose(c['text'])}" for c in task["concerns"]
        )
    yield from (f"- Note: {plain(note)}" for note in checked["notes"])
    for task in checked["tasks"]:
        yield from _task_markdown(task)


def _task_lines(task: TaskSummary) -> Iterator[Line]:
    follows = f" (follows up {task['amends']})" if "amends" in task else ""
    yield Line("title", f"{task['id']}  {task['title']}{follows}")
    yield from (Line("bad", f"  ! {concern['text']}") for concern in task["concerns"])
    for row in task["evidence"]:
        if row["check"]:
            name = " ".join(filter(None, [row["id"], "$", row["check"]]))
            remarks = f"  ({row['remarks']})" if row["remarks"] else ""
            yield Line(
                "good" if row["outcome"] == "passed" else "bad", f"  {row['outcome']:9} {name}{remarks}"
            )
        else:
            yield Line("warn", f"  {'no check':9} {row['id']} {row['text']}")
    if findings := _findings(task):
        yield Line("quiet", "  Findings, in the agent's words:")
        yield from (Line("plain", f"  │ {line}") for line in findings)
    for gate in _gates(task):
        yield Line("plain" if gate.who else "warn", f"  {gate.phase:9} {gate.who or gate.remarks[0]}")
        if gate.who:
            yield from (Line("warn", f"  {'':9} {remark}") for remark in gate.remarks)


def _task_markdown(task: TaskSummary) -> Iterator[str]:
    yield f"\n### {plain(task['title'])} ({as_code(task['id'])})\n"
    if "amends" in task:
        yield f"It follows up {as_code(task['amends'])}, and has that task's criteria.\n"
    if task["why"]:
        yield f"**Why:** {plain(task['why'])}\n"
    yield from (f"- {_evidence_row(row)}" for row in task["evidence"])
    if findings := _findings(task):
        yield "\n**Findings, in the agent's words:**\n"
        yield from (f"> · {plain(line.lstrip('-* '))}  " for line in findings)
    yield "\n| Gate | Approved by | Note |\n|---|---|---|"
    for gate in _gates(task):
        who = plain(gate.who) if gate.who else "**nobody**"
        yield f"| {plain(gate.phase)} | {who} | {plain('; '.join(gate.remarks))} |"


def _gates(task: TaskSummary) -> list[_Gate]:
    gates = [_Gate(a["timestamp"], a["phase"], _who(a), list(_remarks(a))) for a in task["approvals"]]
    gates += [_Gate(gate["timestamp"], gate["phase"], None, [gate["how"]]) for gate in task["unseen"]]
    return sorted(gates, key=lambda gate: gate.timestamp)


def _verdict(checked: Checked) -> str:
    if failures := checked["failures"]:
        return f"Not approved: {count(len(failures), 'problem')} against {checked['base']}"
    if files := checked["files"]:
        return f"Approved: {count(len(files), 'file')} changed since {checked['base']}"
    return f"Nothing that needs approval has been committed since {checked['base']}"


def _by_hint(checked: Checked) -> dict[str, list[Failure]]:
    """One command often mends many failures, and is to be run once."""
    groups: dict[str, list[Failure]] = {}
    for failure in checked["failures"]:
        groups.setdefault(failure["hint"], []).append(failure)
    return groups


def _findings(task: TaskSummary) -> list[str]:
    return [line for line in task["findings"].split("\n") if line.strip()]


def _prose(sentences: str) -> str:
    """The engine's sentences put commands in backticks."""
    parts = sentences.split("`")
    if len(parts) % 2 == 0:  # a file's name has one
        return plain(sentences)
    told = ""
    for number, part in enumerate(parts):
        if number % 2:
            told += f" {as_code(part)}" if part.strip() else ""
        else:
            told += plain(part) if part[:1] in ".,:;" else f" {plain(part)}"
    return told.strip()


def _evidence_row(row: EvidenceRow) -> str:
    name = f"**{plain(row['id'])}** " if row["id"] else ""
    outcome = "passed" if row["outcome"] == "passed" else f"**{row['outcome']}**"
    check = f"{as_code(row['check'])} {outcome}" if row["check"] else "no check"
    verdict = {True: "; judged met", False: "; judged **not met**", None: ""}[row["met"]]
    remarks = f" ({plain(row['remarks'])})" if row["remarks"] else ""
    return f"{name}{plain(row['text'])}: {check}{remarks}{verdict}"


def _who(approval: ApprovalRow) -> str:
    signed = f", signed by {approval['signer']}" if "signer" in approval else ""
    return f"{approval['by']} ({approval['channel']}{signed}), {approval['timestamp'][:10]}"


def _remarks(approval: ApprovalRow) -> Iterator[str]:
    if approval["channel"] == "script":
        yield "approved by a script"
    if "through" in approval:
        yield f"granted the gates through {approval['through']}"
    if "waiver" in approval:
        yield f"waived: {approval['waiver']}"
    if "out_of_scope" in approval:
        yield f"accepted out of scope: {some(approval['out_of_scope'])}"
