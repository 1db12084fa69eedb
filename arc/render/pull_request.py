"""What `arc check` found, as text and as Markdown for a pull request. The worst comes first."""

from collections.abc import Iterator
from typing import NamedTuple

from arc.model.checked import Approval, Checked, Evidence, Failure, TaskSummary
from arc.model.text import count, some
from arc.render.markup import code, plain
from arc.render.terminal import Line

_MOST_UNDER_ONE_HINT = 20


class _Gate(NamedTuple):
    timestamp: str
    phase: str
    who: str | None
    remarks: list[str]


def text(checked: Checked) -> Iterator[Line]:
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


def markdown(checked: Checked) -> Iterator[str]:
    yield f"## Arc {'❌' if checked['failures'] else '✅'} {plain(_verdict(checked))}\n"
    for hint, failures in _by_hint(checked).items():
        for failure in failures[:_MOST_UNDER_ONE_HINT]:
            yield f"- {code(failure['code'])} {_prose(failure['message'])}"
        if rest := failures[_MOST_UNDER_ONE_HINT:]:
            yield f"- and {len(rest):,} more"
        yield f"\n**Next:** {_prose(hint)}\n"
    for task in checked["tasks"]:
        yield from (f"- ⚠️ **Concern** in {code(task['id'])}: {_prose(c['text'])}" for c in task["concerns"])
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
    yield f"\n### {plain(task['title'])} ({code(task['id'])})\n"
    if "amends" in task:
        yield f"It follows up {code(task['amends'])}, and has that task's criteria.\n"
    if task["why"]:
        yield f"**Why:** {plain(task['why'])}\n"
    yield from (f"- {_evidence(row)}" for row in task["evidence"])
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
            told += f" {code(part)}" if part.strip() else ""
        else:
            told += plain(part) if part[:1] in ".,:;" else f" {plain(part)}"
    return told.strip()


def _evidence(row: Evidence) -> str:
    name = f"**{plain(row['id'])}** " if row["id"] else ""
    outcome = "passed" if row["outcome"] == "passed" else f"**{row['outcome']}**"
    check = f"{code(row['check'])} {outcome}" if row["check"] else "no check"
    verdict = {True: "; judged met", False: "; judged **not met**", None: ""}[row["met"]]
    remarks = f" ({plain(row['remarks'])})" if row["remarks"] else ""
    return f"{name}{plain(row['text'])}: {check}{remarks}{verdict}"


def _who(approval: Approval) -> str:
    signed = f", signed by {approval['signer']}" if "signer" in approval else ""
    return f"{approval['by']} ({approval['channel']}{signed}), {approval['timestamp'][:10]}"


def _remarks(approval: Approval) -> Iterator[str]:
    if approval["channel"] == "script":
        yield "approved by a script"
    if "through" in approval:
        yield f"granted the gates through {approval['through']}"
    if "waiver" in approval:
        yield f"waived: {approval['waiver']}"
    if "out_of_scope" in approval:
        yield f"accepted out of scope: {some(approval['out_of_scope'])}"
