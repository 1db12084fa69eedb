"""What `arc check` reports: for each finished task, why, the evidence, and who approved."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from arc.formats.markdown import Artifact
from arc.model import digest, trace
from arc.model.errors import ArcError, Problem
from arc.model.records import PLAN
from arc.model.task import Task, verb_of

_WHY_CHARACTERS = 600


class Evidence(TypedDict):
    id: str | None
    """A criterion's; the project's own checks have none."""
    text: str
    check: str | None
    outcome: str | None
    met: bool | None


class Approval(TypedDict):
    phase: str
    by: str
    channel: str
    timestamp: str
    signer: NotRequired[str]
    waiver: NotRequired[str]
    out_of_scope: NotRequired[list[str]]


class Proof(TypedDict):
    id: str
    title: str
    why: str
    evidence: list[Evidence]
    approvals: list[Approval]


class Checked(TypedDict):
    base: str
    mode: str
    files: list[str]
    tasks: list[Proof]
    notes: list[str]
    failures: list[Problem]


def refusal(checked: Checked) -> ArcError | None:
    listed = "\n".join(f"{failure['message']} {failure['hint']}" for failure in checked["failures"])
    return ArcError("unapproved_changes", listed, "Mend each, commit, and check again.") if listed else None


def proof(task: Task, signers: Mapping[str, str]) -> Proof:
    approvals: list[Approval] = []
    for phase in task.phases:
        if verb_of(event := task.approvals[phase]) == "approved":
            approval: Approval = {
                "phase": phase,
                "by": event.get("by", ""),
                "channel": event.get("channel", ""),
                "timestamp": event["timestamp"],
            }
            if phase in signers:
                approval["signer"] = signers[phase]
            if "waiver" in event:
                approval["waiver"] = event["waiver"]
            if event.get("out_of_scope"):
                approval["out_of_scope"] = event["out_of_scope"]
            approvals.append(approval)
    title = task.state["title"]
    return {
        "id": task.id,
        "title": title,
        "why": _why(task),
        "evidence": _evidence(task),
        "approvals": approvals,
    }


def _why(task: Task) -> str:
    plan = Artifact(digest.kept(task.state, task.approvals[PLAN].get("artifact")) or "")
    names = ("Context", *task.phases[PLAN]["sections"])
    text = next((" ".join(found.text.split()) for name in names if (found := plan.section(name))), "")
    return text if len(text) <= _WHY_CHARACTERS else text[:_WHY_CHARACTERS] + "…"


def _evidence(task: Task) -> list[Evidence]:
    checks = trace.final_checks(task)
    traces = trace.traces(task.plan, [], checks, trace.approved_verdicts(task))
    rows: list[Evidence] = [
        {
            "id": row.criterion["id"],
            "text": row.criterion["text"],
            "check": row.criterion["check"],
            "outcome": row.check.outcome if row.check else None,
            "met": row.verdict["met"] if row.verdict else None,
        }
        for row in traces
    ]
    for check in checks:
        if all(check != row.check for row in traces):
            text = "The project's check"
            rows.append(
                {"id": None, "text": text, "check": check.command, "outcome": check.outcome, "met": None}
            )
    return rows
