"""What a phase can require before it is submitted."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from arc.model.code import Code
from arc.model.codes import ErrorCode
from arc.model.errors import ArcError
from arc.model.evidence import evidence_now, failed_on_its_merits
from arc.model.records import Phase, Requirement
from arc.model.task import Task
from arc.model.test_first import altered_tests, seen_to_fail
from arc.model.text import some
from arc.model.waves import next_wave


class Unmet(NamedTuple):
    code: ErrorCode
    cause: str
    verb: str
    remedy: str


def _steps(task: Task, code: Code | None) -> Unmet | None:
    steps, done = task.plan["steps"] if task.plan else [], task.done_steps
    left = [step["id"] for step in steps if step["id"] not in done]
    if not left:
        return None
    wave = [step["id"] for step in next_wave(steps, done)]
    remedy = f"Do {some(wave)}{' (independent)' if wave[1:] else ''}, then mark with `step`."
    return Unmet("steps_left", f"Not done: {some(left)}.", "step", remedy)


def _evidence(task: Task, code: Code | None) -> Unmet | None:
    lacking = [evidence for evidence in evidence_now(task, code) if not evidence.is_enough]
    if not lacking:
        return None
    if all(evidence.fails for evidence in lacking):
        way_on = "If it lies outside this task, finish the rest and `submit` with `blocked`: a person can --waive it."
        if any(evidence.check.promises for evidence in lacking):
            way_on = f"To end a promise on purpose, list it under `retires` in the plan. {way_on}"
        cause = f"Failing: {some([evidence.check.name for evidence in lacking])}."
        return Unmet("checks_failed", cause, "verify", f"{_way_to_fix(task)} and run `verify`. {way_on}")
    if not task.runs:
        cause = "The checks have not run."
    elif rewrote := task.runs[-1].get("rewrote"):
        cause = f"The evidence is out of date: {some(rewrote)} changed while the checks ran."
    elif all(evidence.check.is_formatter for evidence in lacking):
        cause = "The formatters have not run on the latest edits."
    else:
        cause = "The evidence is out of date: the code or the checks changed."
        if others := code.changed_by_others if code else None:
            cause += (
                f" Other tasks changed {some([f'{path} (task {id})' for path, id in others.items()], 3)}."
            )
    return Unmet("no_evidence", cause, "verify", "Run `verify --needed`.")


def _way_to_fix(task: Task) -> str:
    reached = list(task.phases.values())[: task.position(task.phase["name"]) + 1]
    coding = [phase["name"] for phase in reached if {"steps", "code"} & set(phase["writes"])]
    back = coding and coding[-1] != task.phase["name"]
    return f"Fix the cause (to change code, `reopen {coding[-1]}`)" if back else "Fix the cause"


def _failing_check(task: Task, code: Code | None) -> Unmet | None:
    if code and seen_to_fail(task, code):
        return None
    own = [e for e in evidence_now(task, code) if e.check.criteria and e.result is not e.before]
    results = [evidence.result for evidence in own if evidence.result]
    if any(map(failed_on_its_merits, results)):
        return None
    remedy = "Write only the test that shows the fault, then run `verify` to see it fail."
    if any("tests" in approval for approval in task.chain):
        remedy += " If the fix is written, set it aside until then (`git stash push FILES`)."
    if not results:
        cause = "No check has been seen to fail on a new test."
    elif any(result["exit"] != 0 for result in results):
        cause = "The check did not get as far as running the test, so it has not been seen to fail."
    else:
        cause = "No criterion's check ran and failed."
    return Unmet("no_failing_check", cause, "verify", remedy)


def _same_tests(task: Task, code: Code | None) -> Unmet | None:
    seen_failing = [approval for approval in task.approvals.values() if "tests" in approval]
    if not code or not seen_failing or not (altered := altered_tests(task, seen_failing[-1], code)):
        return None
    remedy = (
        "Restore those lines, and set further tests off by a blank line. To change the test itself,"
        f" `reopen {seen_failing[-1]['phase']}` and show it failing again."
    )
    return Unmet(
        "tests_changed", f"Tests that were seen to fail have changed: {some(altered)}.", "reopen", remedy
    )


OF_CODE: dict[Requirement, Callable[[Task, Code | None], Unmet | None]] = {
    "steps": _steps,
    "evidence": _evidence,
    "failing_check": _failing_check,
    "same_tests": _same_tests,
}
OF_PLAN: tuple[Requirement, ...] = ("criteria", "test_first")
OF_REVIEW: tuple[Requirement, ...] = ("verdicts",)
"""These two kinds are checked where the artifact is read, so that each problem has its line."""


def unmet(task: Task, phase: Phase, code: Code | None) -> Iterator[Unmet]:
    for name in phase["requires"]:
        if name in OF_CODE:
            if problem := OF_CODE[name](task, code):
                yield problem
        elif name not in (*OF_PLAN, *OF_REVIEW):
            message = f"Task {task.id} requires `{name}`, which this version of Arc does not know."
            raise ArcError("unknown_requirement", message, "Upgrade Arc.")
