"""A finished task in short: its record page, its part of a pull request's text, and the same for a terminal.

All of this gets published, so it holds nothing that a check printed, which could be a secret.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict
from urllib.parse import quote

from arc.formats.markdown import Artifact
from arc.gate.report import Report
from arc.history import timeline
from arc.rules.evidence import Evidence, break_of
from arc.rules.shapes import PLAN, Answer, Concern, Followed, Outdated, Retirement, Verdict
from arc.rules.text import flat, printable, told_counts, within_bytes

_WHY_BYTES = 1200
_SECTION_BYTES = 6000  # a git host limits a pull request's text
_MOST_FILES = 200
_OF_AN_APPROVAL = ("phase", "by", "channel", "timestamp", "waiver", "through", "out_of_scope")
_REVIEWERS = {
    "fresh": "A fresh agent reviewed the work, by the review's own word.",
    "author": "The agent that did the work reviewed it.",
    "unnamed": "An agent reviewed the work. The review does not say which.",
    None: "No agent reviewed the work.",
}
_Markup = Callable[[str], str]


class Proof(TypedDict):
    id: str | None
    """A criterion's; the project's own checks have none."""
    text: str
    check: str | None
    outcome: str | None
    remarks: str
    met: bool | None
    verdict: NotRequired[str]
    trial: NotRequired[list[str]]
    """What came of its break, and the break."""


class Summary(TypedDict):
    id: str
    title: str
    why: str
    changes: str
    risks: str
    answers: list[Answer]
    remarks: list[str]
    outdates: list[Outdated]
    retires: list[Retirement]
    concerns: list[Concern]
    evidence: list[Proof]
    reviewer: str | None
    nits: list[str]
    followed: list[Followed]
    findings: str
    approvals: list[dict[str, Any]]
    decisions: list[str]
    amends: NotRequired[str]


def of(reports: Sequence[Report], signers: Mapping[str, str]) -> list[Summary]:
    """In the order in which the tasks were finished. `signers` goes by the id of an approval."""
    reports = sorted(reports, key=lambda report: timeline.seconds(report.task.chain[-1]["timestamp"]))
    summaries = [_summary(report, signers) for report in reports]
    latest = {e.check.command: (r.task.id, e) for r in reports for e in r.evidence if e.result}
    for proof in (proof for summary in summaries for proof in summary["evidence"]):
        id, last = latest.get(proof["check"] or "", ("", None))
        if last and last.outcome != proof["outcome"]:
            proof["remarks"] = f"in the later task {id}; here it {proof['outcome']}"
            proof["outcome"] = last.outcome
    return summaries


def record_page(report: Report) -> str:
    task = report.task
    lines = [*markdown(_summary(report, {})), "\n### Files\n"]
    files = sorted(report.files, key=lambda file: (not file.out_of_scope, file.path))
    for file in files[:_MOST_FILES]:
        name = _link(file.path, file.path) if file.change["after"] else plain(file.path)
        lines.append(f"- {file.kind} {name}{' (**out of scope**, accepted)' if file.out_of_scope else ''}")
    if rest := files[_MOST_FILES:]:
        lines.append(f"- and {len(rest)} more")
    sources = {**task.state["artifacts"], "the task's state": f".arc/states/{task.id}.state.json"}
    links = ", ".join(_link(name, path) for name, path in sources.items())
    return "\n".join([*lines, f"\nArc wrote this page from: {links}. `arc check` verifies the state.\n"])


def markdown(summary: Summary) -> Iterator[str]:
    yield f"## {plain(summary['title'])} ({as_code(summary['id'])}{plain(_follows(summary))})"
    # A short plan has no other reason than its changes.
    if not flat(summary["changes"]).startswith(summary["why"].removesuffix("…")):
        yield f"\n**Why:** {prose(summary['why'])}"
    for heading, items in _sections(summary, prose, as_code, "**{}**".format).items():
        yield from [f"\n### {heading}\n", *(f"- {item}" for item in items)] if items else []


def text(summary: Summary) -> Iterator[tuple[str, str]]:
    """With tones. A line break in users' text must not start what looks like a line of Arc's."""
    yield "title", flat(f"{summary['title']} ({summary['id']}{_follows(summary)})")
    for heading, items in _sections(summary, flat, lambda code: f"`{flat(code)}`", str.upper).items():
        tone = "bad" if heading == "Concerns" else "plain"
        yield from [("heading", heading), *((tone, f"- {item}") for item in items)] if items else []
    yield "plain", ""


def _follows(summary: Summary) -> str:
    return f", which follows up {summary['amends']}" if "amends" in summary else ""


def _sections(summary: Summary, words: _Markup, code: _Markup, loud: _Markup) -> dict[str, list[str]]:
    def proven(proof: Proof) -> str:
        outcome = "passed" if proof["outcome"] == "passed" else loud(proof["outcome"] or "")
        remarks = f" ({words(proof['remarks'])})" if proof["remarks"] else ""
        parts = [words(f"{proof['id'] or ''} {proof['text']}")]
        parts.append(f"Check {outcome}: {code(proof['check'])}{remarks}" if proof["check"] else "No check")
        if "trial" in proof:
            parts.append(f"Break {words(proof['trial'][0])}: {code(proof['trial'][1])}")
        if "verdict" in proof:
            parts.append(f"Verdict: {'met' if proof['met'] else loud('not met')}. {words(proof['verdict'])}")
        return "\n  - ".join(parts)

    def followed(id: str) -> str:
        return "".join(f"\n  - Followed: {words(f['how'])}" for f in summary["followed"] if f["id"] == id)

    def answered(answer: Answer) -> str:
        how = "the agent's advice, accepted" if answer["advised"] else loud("their own choice")
        return f"{words(answer['ask'])} → {words(answer['answer'])} ({how}){followed(answer['id'])}"

    def retired(entry: Retirement) -> str:
        fate = f"now has the check {code(entry['check'])}" if "check" in entry else "ends"
        return f"The promise {words(entry['promise'])} {fate}: {words(entry['why'])}"

    review = [_REVIEWERS.get(summary["reviewer"], _REVIEWERS["unnamed"]), *_points(summary["findings"])]
    return {
        "Concerns": [words(concern["text"]) for concern in summary["concerns"]],
        "What changed": list(map(words, _points(summary["changes"]))),
        "The person's answers and remarks": [
            *map(answered, summary["answers"]),
            *(words(text) + followed(f"R{number}") for number, text in enumerate(summary["remarks"], 1)),
        ],
        "Risks": list(map(words, _points(summary["risks"]))),
        "Criteria and their proof": list(map(proven, summary["evidence"])),
        "Old tests and promises that it outdates": [
            *(f"{code(entry['file'])}: {words(entry['why'])}" for entry in summary["outdates"]),
            *map(retired, summary["retires"]),
        ],
        "Review": list(map(words, [*review, *(f"Nit, not mended: {nit}" for nit in summary["nits"])])),
        "Decisions": list(map(words, summary["decisions"])),
    }


def _summary(report: Report, signers: Mapping[str, str]) -> Summary:
    task = report.task
    plan, changes = task.approvals[PLAN]["plan"], Artifact(task.approved_text(PLAN) or "").section("Changes")
    review = next((a for a in reversed(task.approvals.values()) if "verdicts" in a), None)
    summary: Summary = {
        "id": task.id,
        "title": task.state["title"],
        "why": within_bytes(flat(report.why), _WHY_BYTES),
        "changes": changes.text if changes else "",
        "risks": report.risks.text if report.risks else "",
        "answers": task.answers,
        "remarks": task.remarks,
        "outdates": plan.get("outdates", []),
        "retires": plan.get("retires", []),
        "reviewer": review.get("reviewer", "unnamed") if review else None,
        "followed": review.get("followed", []) if review else [],
        "nits": review.get("nits", []) if review else [],
        "concerns": list(map(_without_output, report.concerns)),
        "evidence": list(_proofs(report)),
        "findings": report.findings.text if report.findings else "",
        "approvals": [
            {field: value for field, value in approval.items() if field in _OF_AN_APPROVAL}
            | ({"signer": signers[approval["id"]]} if approval["id"] in signers else {})
            for approval in task.chain
            if approval["kind"] == "approved"
        ],
        "decisions": list(_decisions(report, signers)),
    }
    if task.amends:
        summary["amends"] = task.amends
    return summary


def _without_output(concern: Concern) -> Concern:
    """An older state has what the check printed in brackets, after its outcome."""
    if concern["code"] != "check_failed":
        return concern
    return {"code": "check_failed", "text": re.sub(r"(?s) (failed|timed out) \(.*", r" \1.", concern["text"])}


def _proofs(report: Report) -> Iterator[Proof]:
    for row in report.rows:
        proof = _proof(row.criterion["id"], row.criterion["text"], row.evidence, row.verdict)
        if row.trial:
            proof["trial"] = [row.trial["outcome"], break_of(row.trial)]
        yield proof
    for other in report.other_evidence:
        own = "The project's formatter" if other.check.is_formatter else "The project's check"
        yield _proof(None, f"The promise {other.check.name}" if other.check.promises else own, other, None)


def _proof(id: str | None, text: str, evidence: Evidence | None, verdict: Verdict | None) -> Proof:
    proof: Proof = {"id": id, "text": text, "check": None, "outcome": None, "remarks": "", "met": None}
    if evidence:
        remarks = [
            told_counts(evidence.result["counts"]) if evidence.result and "counts" in evidence.result else "",
            "failed before the work too" if evidence.fails and evidence.failed_before else "",
            "waived" if evidence.fails and evidence.waived else "",
        ]
        proof["check"], proof["outcome"] = evidence.check.command, evidence.outcome
        proof["remarks"] = "; ".join(filter(None, remarks))
    if verdict:
        proof["met"], proof["verdict"] = verdict["met"], verdict["why"]
    return proof


def _decisions(report: Report, signers: Mapping[str, str]) -> Iterator[str]:
    task = report.task
    for event in task.events:
        written, who = event["timestamp"], timeline.who(event)
        time = written[:16].replace("T", " ") + " UTC" if written.endswith("+00:00") else written
        if timeline.verb_of(event) == "approved" and event not in task.chain:
            yield f"{time}: {event['event']} (history only: not an approval in force)"
        elif who or event in task.chain:
            signer = signers.get(str(event.get("id")))
            signed = f", signed by {signer}" if signer else ", signed" if "signature" in event else ""
            how = f" ({event.get('channel')}{signed})" if "channel" in event else ""
            told = f"{time}: {event['event']}" + (f" by {who}{how}" if who else "")
            yield ", ".join(filter(None, [told, timeline.detail(task, event)]))


def _points(text: str) -> list[str]:
    """The paragraphs and list items of an agent's Markdown."""
    points = re.split(r"\n\s*\n|(?m:^ *(?:[-*+]|\d+[.)]) )", within_bytes(text, _SECTION_BYTES))
    return list(filter(str.strip, points))


def _link(label: str, path: str) -> str:
    target = path.removeprefix(".arc/") if path.startswith(".arc/") else f"../{path}"
    return f"[{plain(label)}](../{quote(target, errors='backslashreplace')})"


def plain(words: str) -> str:
    """Users' text, so that a git host shows it as it is."""
    return _escaped(printable(flat(words)))


def prose(words: str) -> str:
    """The same, but what stands in backticks is code."""
    parts = re.split(r"`+ ?([^` ][^`]*)`+", printable(flat(words)))
    return "".join(as_code(part) if number % 2 else _escaped(part) for number, part in enumerate(parts))


def as_code(words: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    padding = " " if "`" in words else ""
    return padding.join([fence, printable(words.strip()).replace("\n", " ⏎ "), fence])


def _escaped(words: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>|&~#$!]|:(?=[^\s\d])|(?<=www)\.|^[-+]", r"\\\g<0>", words)
    # A git host finds a mention after it has read the escapes, but not in code.
    return re.sub(r"(?<![A-Za-z0-9])@[A-Za-z0-9][A-Za-z0-9/@-]*", r"`\g<0>`", escaped)
