"""What a phase can require before it is submitted, and the evidence that meets it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from arc.changes.attribution import Changes
from arc.model.errors import ArcError
from arc.model.plan import Plan
from arc.model.records import Event, Phase, Rules
from arc.model.results import Result
from arc.model.task import Task
from arc.model.text import some
from arc.model.waves import next_wave

_COULD_NOT_RUN = (None, 126, 127, 9009)


class Code(Protocol):
    """Facts about the work tree. Each costs a look at git, so a rule asks only for those that it needs."""

    @property
    def fingerprint(self) -> str: ...
    @property
    def tests(self) -> str: ...
    @property
    def changes(self) -> Changes: ...


class Unmet(NamedTuple):
    code: str
    cause: str
    verb: str
    remedy: str


def commands(plan: Plan | None, rules: Rules | None) -> dict[str, list[str]]:
    """Each check's command, with the criteria that it stands for. The project's own checks stand for none."""
    result: dict[str, list[str]] = {}
    for criterion in plan["criteria"] if plan else []:
        if criterion["check"]:
            result.setdefault(criterion["check"], []).append(criterion["id"])
    for command in rules["checks"] if rules else []:
        result.setdefault(command, [])
    return result


def label(result: Result) -> str:
    return ", ".join(result["ids"]) or f"`{result['command']}`"


def present_run(task: Task, code: Code | None) -> Event | None:
    """The latest run of the approved checks on the code as it is now."""
    approved = set(commands(task.plan, task.rules))
    for run in reversed(task.runs):
        same_checks = {result["command"] for result in run["results"]} == approved
        if code and same_checks and code.fingerprint in run["fingerprints"]:
            return run
    return None


def _steps(task: Task, code: Code | None) -> Unmet | None:
    steps, done = task.plan["steps"] if task.plan else [], task.done_steps
    left = [step["id"] for step in steps if step["id"] not in done]
    if not left:
        return None
    wave = [step["id"] for step in next_wave(steps, done)]
    remedy = f"Do {some(wave)}{' (independent)' if wave[1:] else ''}, then mark with `step`."
    return Unmet("steps_left", f"Not done: {some(left)}.", "step", remedy)


def _no_run(task: Task) -> Unmet:
    if not task.runs:
        cause = "The checks have not run."
    elif rewrote := task.runs[-1].get("rewrote"):
        cause = f"The evidence is out of date: {some(rewrote)} changed while the checks ran."
    else:
        cause = "The evidence is out of date: the code or the checks changed after the last run."
    return Unmet("no_evidence", cause, "verify", "Run `verify`.")


def _way_to_fix(task: Task) -> str:
    reached = list(task.phases.values())[: task.position(task.phase["name"]) + 1]
    coding = [phase["name"] for phase in reached if {"steps", "code"} & set(phase["writes"])]
    back = coding and coding[-1] != task.phase["name"]
    return f"Fix the cause (to change code, `reopen {coding[-1]}`)" if back else "Fix the cause"


def _evidence(task: Task, code: Code | None) -> Unmet | None:
    if not commands(task.plan, task.rules):
        return None
    run = present_run(task, code)
    if run is None:
        return _no_run(task)
    failed = [label(result) for result in run["results"] if result["exit"] != 0]
    remedy = (
        f"{_way_to_fix(task)} and run `verify`. If it lies outside this task, finish the phase's other work"
        " and tell the person: they can run `arc approve --waive WHY`."
    )
    return Unmet("checks_failed", f"Failing: {some(failed)}.", "verify", remedy) if failed else None


def seen_to_fail(task: Task, code: Code) -> list[Result]:
    """The criteria's checks that failed earlier in the task, with the test files as they are now."""
    checks = commands(task.plan, None)
    for approval in reversed(task.chain):
        failed = [r for r in approval.get("results", []) if r["command"] in checks and _really_failed(r)]
        if failed and "tests" in approval and approval["tests"] == code.tests:
            return failed
    return []


def _really_failed(result: Result) -> bool:
    return bool(result["ids"]) and result["exit"] not in (0, *_COULD_NOT_RUN)


def _failing_check(task: Task, code: Code | None) -> Unmet | None:
    if code and seen_to_fail(task, code):
        return None
    run = present_run(task, code)
    remedy = "Write only the test that shows the fault, then run `verify` to see it fail."
    if any("tests" in approval for approval in task.chain):
        remedy += " If the fix is written, set it aside until then (`git stash push FILES`)."
    if run is None or run.get("baseline"):
        return Unmet("no_failing_check", "No check has been seen to fail on a new test.", "verify", remedy)
    if any(map(_really_failed, run["results"])):
        return None
    return Unmet("no_failing_check", "No criterion's check ran and failed.", "verify", remedy)


def _same_tests(task: Task, code: Code | None) -> Unmet | None:
    seen_failing = [approval for approval in task.approvals.values() if "tests" in approval]
    if code is None or not seen_failing or seen_failing[-1]["tests"] == code.tests:
        return None
    remedy = f"Restore them, or `reopen {seen_failing[-1]['phase']}` and show the new tests failing."
    return Unmet("tests_changed", "The test files changed after they were seen to fail.", "reopen", remedy)


OF_CODE: dict[str, Callable[[Task, Code | None], Unmet | None]] = {
    "steps": _steps,
    "evidence": _evidence,
    "failing_check": _failing_check,
    "same_tests": _same_tests,
}
OF_PLAN = ("criteria", "test_first")
OF_REPORT = ("verdicts",)
"""These two kinds are checked where the artifact is read, so that each problem has its line."""


def unmet(task: Task, phase: Phase, code: Code | None, *, first_only: bool = False) -> list[Unmet]:
    found: list[Unmet] = []
    for name in phase["requires"]:
        if name in OF_PLAN or name in OF_REPORT:
            continue
        if name not in OF_CODE:
            message = f"Task {task.id} requires `{name}`, which this version of Arc does not know."
            raise ArcError("unknown_requirement", message, "Upgrade Arc.")
        if not (first_only and found) and (problem := OF_CODE[name](task, code)):
            found.append(problem)
    return found
