"""What `arc check` reports: for each finished task, why, the evidence, and who approved."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from arc.model import events, timeline
from arc.model.errors import ArcError, Problem
from arc.model.events import Concern
from arc.model.report import Report
from arc.render import words

_WHY_CHARACTERS = 600


class Evidence(TypedDict):
    id: str | None
    """A criterion's; the project's own checks have none."""
    text: str
    check: str | None
    outcome: str | None
    remarks: str
    met: bool | None


class Approval(TypedDict):
    phase: str
    by: str
    channel: str
    timestamp: str
    signer: NotRequired[str]
    waiver: NotRequired[str]
    through: NotRequired[str]
    out_of_scope: NotRequired[list[str]]


class Unseen(TypedDict):
    """A gate that passed under a grant."""

    phase: str
    how: str


class TaskSummary(TypedDict):
    id: str
    title: str
    why: str
    evidence: list[Evidence]
    concerns: list[Concern]
    findings: str
    approvals: list[Approval]
    unseen: list[Unseen]


class Checked(TypedDict):
    base: str
    mode: str
    files: list[str]
    tasks: list[TaskSummary]
    notes: list[str]
    failures: list[Problem]


def refusal(checked: Checked) -> ArcError | None:
    failures = checked["failures"]
    listed = "\n".join(f"[{failure['code']}] {failure['message']} {failure['hint']}" for failure in failures)
    return (
        ArcError("unapproved_changes", listed, "Mend each, commit, and check again.", failures)
        if failures
        else None
    )


def summary_of(report: Report, signers: Mapping[str, str]) -> TaskSummary:
    task, why = report.task, " ".join(report.why.split())
    gates = [task.approvals[phase] for phase in task.phases]
    # A person's approval of the plan stands behind any amendment that only added files under their grant.
    granters = [granter for approval in gates if (granter := task.granter(approval))]
    return {
        "id": task.id,
        "title": task.state["title"],
        "why": why if len(why) <= _WHY_CHARACTERS else why[:_WHY_CHARACTERS] + "…",
        "concerns": report.concerns,
        "evidence": _evidence(report),
        "findings": report.findings.text if report.findings else "",
        "approvals": [
            _approval(a, signers) for a in task.chain if a["kind"] == "approved" and a in (*gates, *granters)
        ],
        "unseen": [
            {"phase": a["phase"], "how": timeline.how_it_passed(task, a)} for a in gates if "grant" in a
        ],
    }


def _approval(event: events.Approval, signers: Mapping[str, str]) -> Approval:
    approval: Approval = {
        "phase": event["phase"],
        "by": event["by"],
        "channel": event["channel"],
        "timestamp": event["timestamp"],
    }
    if event["phase"] in signers:
        approval["signer"] = signers[event["phase"]]
    if "waiver" in event:
        approval["waiver"] = event["waiver"]
    if "through" in event:
        approval["through"] = event["through"]
    if event.get("out_of_scope"):
        approval["out_of_scope"] = event["out_of_scope"]
    return approval


def _evidence(report: Report) -> list[Evidence]:
    rows: list[Evidence] = [
        {
            "id": row.criterion["id"],
            "text": row.criterion["text"],
            "check": row.criterion["check"],
            "outcome": row.evidence.outcome if row.evidence else None,
            "remarks": words.remarks_on(row.evidence) if row.evidence else "",
            "met": row.verdict["met"] if row.verdict else None,
        }
        for row in report.rows
    ]
    for other in report.other_evidence:
        text = f"The promise {other.check.name}" if other.check.promises else "The project's check"
        rows.append(
            {
                "id": None,
                "text": text,
                "check": other.check.command,
                "outcome": other.outcome,
                "remarks": words.remarks_on(other),
                "met": None,
            }
        )
    return rows
