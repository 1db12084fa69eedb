"""Each finished task's gate report, as the data that `arc check` gives."""

from collections.abc import Mapping, Sequence

from arc.model import events, evidence, timeline
from arc.model.checked import Approval, Checked, Evidence, TaskSummary
from arc.model.errors import ArcError, Problem
from arc.model.report import Report
from arc.render import pull_request, words

_WHY_CHARACTERS = 600
_Latest = Mapping[str, tuple[str, evidence.Evidence]]
"""For each command, the last task that ran it, and what came of that."""


def refusal(checked: Checked) -> ArcError | None:
    if not checked["failures"]:
        return None
    failures: list[Problem] = [
        {"code": f["code"], "message": f["message"], "hint": f["hint"]} for f in checked["failures"]
    ]
    listed = "\n".join(line.text for line in pull_request.failure_lines(checked))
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


def _approval(event: events.Approval, signers: Mapping[str, str]) -> Approval:
    approval: Approval = {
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


def _evidence(report: Report, latest: _Latest) -> list[Evidence]:
    def row(id: str | None, text: str, own: evidence.Evidence | None, met: bool | None) -> Evidence:
        if own is None:
            return {"id": id, "text": text, "check": None, "outcome": None, "remarks": "", "met": met}
        task_id, last = latest.get(own.check.command, (report.task.id, own))
        remarks = [words.remarks_on(last)]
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
