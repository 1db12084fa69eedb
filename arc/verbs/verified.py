"""What `verify` answers."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict, cast

from arc.checks.excerpts import excerpt
from arc.model.errors import ArcError
from arc.model.events import Trial
from arc.model.evidence import Evidence, failed_on_its_merits
from arc.model.results import Counts, Outcome, Result
from arc.model.task import Task
from arc.model.text import some
from arc.verbs.view import TaskView, end_with_next

_OUTPUT_IN_REPLY = 2_400  # bytes, shared by the failed checks


class CheckView(TypedDict):
    ids: list[str]
    passed: bool
    seconds: float
    command: NotRequired[str]
    counts: NotRequired[Counts]


class BreakView(TypedDict):
    id: str
    caught: bool
    outcome: NotRequired[Outcome]


class Verified(TaskView):
    checks: list[CheckView]
    breaks: NotRequired[list[BreakView]]


def answer(
    task: Task, task_view: TaskView, ran: Sequence[Evidence], trials: Sequence[Trial] | None
) -> Verified:
    if not all(evidence.is_enough for evidence in ran):
        hint = f"Recorded. {task_view['next']['text']}"
        raise ArcError("checks_failed", _failures(task, ran), hint)
    verified = cast(Verified, task_view)
    verified["checks"] = [_check_view(evidence.result) for evidence in ran if evidence.result]
    if trials is not None:
        verified["breaks"] = list(map(_break_view, trials))
        if advice := _advice(trials):
            verified["next"] = {"actor": "agent", "verb": "verify", "text": advice}
        elif verified["next"]["verb"] == "submit":
            verified["next"]["text"] = "When the report is finished, `submit`."
    return end_with_next(verified)


def _check_view(result: Result) -> CheckView:
    shown: CheckView = {"ids": result["ids"], "passed": result["exit"] == 0, "seconds": result["seconds"]}
    if not result["ids"]:
        shown["command"] = result["command"]
    if "counts" in result:
        shown["counts"] = result["counts"]
    return shown


def _failures(task: Task, ran: Sequence[Evidence]) -> str:
    failed = [
        (evidence.check, evidence.result) for evidence in ran if evidence.result and not evidence.is_enough
    ]
    tally = f"{len(failed)} of {len(ran)} checks"
    if task.runs[-1].get("baseline") and all(result["exit"] is not None for _, result in failed):
        lines = [f"The baseline, which is no fault: {tally} fail."]
    elif "failing_check" in task.phase["requires"] and any(
        c.criteria and failed_on_its_merits(r) for c, r in failed
    ):
        lines = ["Seen to fail, as expected before the fix. Make sure that the fault is the cause:"]
    else:
        lines = [f"{tally} failed."]
    for check, result in failed:
        ending = (
            f"ran out of time after {result['seconds']:.0f} s (`check_timeout` in .arc/config.yaml)"
            if result["exit"] is None
            else f"exit {result['exit']}"
        )
        command = f" `{check.command}`" if check.ids else ""
        lines += [
            f"{check.name}{command}: {ending}",
            excerpt(result["output"], _OUTPUT_IN_REPLY // len(failed) + 1),
        ]
    return "\n".join(filter(None, lines))


def _break_view(trial: Trial) -> BreakView:
    if trial["outcome"] == "caught":
        return {"id": trial["id"], "caught": True}
    return {"id": trial["id"], "caught": False, "outcome": trial["outcome"]}


def _advice(trials: Sequence[Trial]) -> str | None:
    if survived := [trial["id"] for trial in trials if trial["outcome"] == "survived"]:
        return f"{some(survived)}: the check missed the break. Keep it, strengthen the test, then `verify --needed`."
    if useless := [trial["id"] for trial in trials if trial["outcome"] != "caught"]:
        return f"The break of {some(useless)} proves nothing. Write a slip that loads and ends, then `verify --needed`."
    return None
