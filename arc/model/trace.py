"""From each criterion to its steps, their files and its evidence."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from arc.model.plan import Criterion, Plan, Step, Verdict
from arc.model.records import Rules
from arc.model.requirements import commands
from arc.model.results import Result
from arc.model.scope import matcher
from arc.model.task import Task


class Check(NamedTuple):
    command: str
    outcome: Literal["passed", "failed", "timed out", "out of date", "not run"]
    output: str = ""


class Trace(NamedTuple):
    criterion: Criterion
    steps: list[Step]
    files: list[str]
    """The changed files that its steps name."""
    untouched: list[str]
    """The steps' patterns that no changed file answers to."""
    check: Check | None
    verdict: Verdict | None


def checks(plan: Plan | None, rules: Rules | None, results: Sequence[Result], *, fresh: bool) -> list[Check]:
    """Every check of a plan. `fresh` tells whether the results are of the code in question."""
    latest, found = {result["command"]: result for result in results}, []
    for command in commands(plan, rules):
        result = latest.get(command)
        if result is None or not fresh:
            found.append(Check(command, "out of date" if result else "not run"))
        elif result["exit"] == 0:
            found.append(Check(command, "passed", result["output"]))
        else:
            found.append(Check(command, "failed" if result["exit"] else "timed out", result["output"]))
    return found


def final_checks(task: Task) -> list[Check]:
    """A closed task's checks, as its last approval saw them."""
    return checks(task.plan, task.rules, task.chain[-1].get("results", []) if task.chain else [], fresh=True)


def approved_verdicts(task: Task) -> list[Verdict]:
    in_force = [task.approvals[name] for name in task.phases if name in task.approvals]
    return next((approval["verdicts"] for approval in reversed(in_force) if "verdicts" in approval), [])


def traces(
    plan: Plan | None, changed: Collection[str], all_checks: Sequence[Check], verdicts: Sequence[Verdict]
) -> list[Trace]:
    result = []
    for criterion in plan["criteria"] if plan else []:
        steps = [step for step in plan["steps"] if criterion["id"] in step["covers"]] if plan else []
        named = {p: list(filter(matcher([p]), changed)) for step in steps for p in step["files"]}
        files = sorted({path for paths in named.values() for path in paths})
        check = next((check for check in all_checks if check.command == criterion["check"]), None)
        verdict = next((verdict for verdict in verdicts if verdict["id"] == criterion["id"]), None)
        result.append(Trace(criterion, steps, files, [p for p in named if not named[p]], check, verdict))
    return result
