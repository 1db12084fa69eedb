"""A task's checks, and what is known of each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol, cast

from arc.rules.scope import Patterns
from arc.rules.shapes import Break, Files, Plan, Promise, Result, Review, Rules, Run, Trial
from arc.rules.task import Task


class Changes(Protocol):
    @property
    def files(self) -> Files: ...
    @property
    def out_of_scope(self) -> list[str]: ...
    @property
    def approved(self) -> list[str]: ...
    @property
    def hidden(self) -> list[str]: ...


class Tree(Protocol):
    @property
    def git(self) -> object: ...
    def lines(self, path: str, wanted: str | None) -> list[str] | None: ...


class WorkFacts(Protocol):
    @property
    def tree(self) -> Tree: ...
    @property
    def known_as(self) -> set[str]: ...
    @property
    def changed_by_others(self) -> Mapping[str, str]: ...
    @property
    def in_scope(self) -> str: ...
    @property
    def tests(self) -> str: ...
    @property
    def changes(self) -> Changes: ...


CheckOutcome = Literal["passed", "failed", "timed out", "out of date", "not run"]
NOT_RUN = -1000
"""In place of an exit code, for old tests that could not be put in place."""
_COULD_NOT_START = (126, 127, 9009)


class Check(NamedTuple):
    command: str
    criteria: list[str]
    promises: list[str]
    """The project's own checks and formatters stand for no criterion and no promise."""
    is_formatter: bool = False
    more_promises: int = 0
    is_new: bool = False
    """Does a promise have this command only by this task's plan? Then nothing was broken before."""

    @property
    def ids(self) -> list[str]:
        return [*self.criteria, *self.promises]

    @property
    def name(self) -> str:
        more = f" and {self.more_promises:,} more" if self.more_promises else ""
        return ", ".join(self.ids) + more or f"`{self.command}`"


class Evidence(NamedTuple):
    check: Check
    outcome: CheckOutcome
    result: Result | None = None
    """On the code in question."""
    before: Result | None = None
    """Before any work."""
    waived: bool = False
    flaky: bool = False
    old_tests: Result | None = None
    """On the code in question, with the files that judge it as they were before the work."""

    @property
    def fails(self) -> bool:
        return self.outcome in ("failed", "timed out")

    @property
    def failed_before(self) -> bool:
        return self.result is not None and not self.check.is_new and fails_as(self.result, self.before)

    @property
    def was_broken(self) -> bool:
        """Does it stand only for promises that something else had already broken?"""
        return self.fails and self.failed_before and bool(self.check.promises) and not self.check.criteria

    @property
    def is_enough(self) -> bool:
        return self.outcome == "passed" or (self.fails and self.waived) or self.was_broken


def checks_of(plan: Plan | None, rules: Rules | None, promises: Iterable[Promise] = ()) -> list[Check]:
    """In the order in which they run, each command once."""
    checks = {
        command: Check(command, [], [], True) for command in (rules.get("formatters", []) if rules else [])
    }
    for criterion in plan["criteria"] if plan else []:
        if command := criterion["check"]:
            checks.setdefault(command, Check(command, [], [])).criteria.append(criterion["id"])
    own = rules["checks"] if rules else []
    for command in own:
        checks.setdefault(command, Check(command, [], []))
    for promise in promises:
        if promise["check"] not in own:  # the project's own check must pass, whatever was broken before
            command = promise["check"]
            check = checks.get(command, Check(command, [], []))
            check.promises.append(promise["name"])
            more, is_new = check.more_promises + promise.get("more", 0), check.is_new or "was" in promise
            checks[command] = check._replace(more_promises=more, is_new=is_new)
    return list(checks.values())


def approved_checks(task: Task) -> list[Check]:
    return checks_of(task.plan, task.rules, task.promises)


def evidence_now(task: Task, work: WorkFacts | None) -> list[Evidence]:
    """The latest result of each approved check on the code as it is."""
    runs, found = runs_on(task, work), []
    for check in approved_checks(task):
        fitting = runs
        if check.is_formatter:  # it is there for the task's own files, the docs too
            fitting = [run for run in task.runs if work and run.get("formatted") == work.in_scope]
        results = _results(fitting, check)
        evidence = evidence_of(task, check, results[-1][1] if results else None)
        old = results[-1][0].get("old_tests", []) if results else []
        old_tests = next((result for result in old if result["command"] == check.command), None)
        found.append(
            evidence._replace(flaky=_is_flaky(results) and not check.is_formatter, old_tests=old_tests)
        )
    return found


def evidence_in_history(task: Task) -> list[Evidence]:
    """As the last gate saw it; of a dropped task, as it was last run."""
    if task.dropped:
        results = [result for run in task.runs for result in run["results"]]
    else:
        results = task.chain[-1].get("results", []) if task.chain else []
    latest = {result["command"]: result for result in results}
    return [evidence_of(task, check, latest.get(check.command)) for check in approved_checks(task)]


def trials_now(task: Task, work: WorkFacts | None, breaks: Mapping[str, Break]) -> list[Trial]:
    """Those of the criteria's breaks that were tried on the code as it is."""
    checks = {id: check.command for check in approved_checks(task) for id in check.criteria}
    tried = [trial for run in runs_on(task, work) for trial in run.get("trials", [])]
    tried = [trial for trial in tried if trial.get("check") in (None, checks.get(trial["id"]))]
    return list({t["id"]: t for t in tried if t["change"] == breaks.get(t["id"])}.values())


def breaks_to_try(task: Task, work: WorkFacts | None, breaks: Mapping[str, Break]) -> dict[str, Break]:
    """A break tells something only where its criterion's check passes without it."""
    passing = {id for e in evidence_now(task, work) if e.outcome == "passed" for id in e.check.criteria}
    due = passing - {trial["id"] for trial in trials_now(task, work, breaks)}
    return {id: change for id, change in breaks.items() if id in due}


def review_approved(task: Task) -> tuple[Review | None, list[Trial] | None]:
    """The latest review in force, and its breaks. One from version 2 knew of none."""
    for name in reversed(task.phases):
        if (approval := task.approvals.get(name)) and "verdicts" in approval:
            stored = {key: value for key, value in approval.items() if key in Review.__annotations__}
            return cast(Review, {"open_findings": [], **stored}), approval.get("trials")
    return None, None


def runs_on(task: Task, work: WorkFacts | None) -> list[Run]:
    if work is None or not task.runs:
        return []
    names = set(work.known_as)
    for approval in reversed(task.chain):
        if names.intersection(approval.get("same_code", [])):
            names.update(approval["same_code"])
    runs, outdated = [run for run in task.runs if names.intersection(run["fingerprints"])], is_outdated(task)
    return [run for run in runs if not any(map(outdated, run.get("judges", [])))]


def is_outdated(task: Task) -> Patterns:
    """Is this a test that the plan makes wrong? What a follow-up inherits was said of the amended task's work."""
    is_own = task.plan is not None and any(a["kind"] == "approved" and "plan" in a for a in task.chain)
    return Patterns(
        entry["file"] for entry in (task.plan.get("outdates", []) if task.plan and is_own else [])
    )


def baselines(task: Task, command: str) -> list[tuple[Run, Result]]:
    """Those taken beside the same tests as the latest."""
    taken = [
        (run, r)
        for run in task.runs
        if run.get("baseline")
        for r in run["results"]
        if r["command"] == command
    ]
    return [(run, result) for run, result in taken if run.get("beside") == taken[-1][0].get("beside")]


def fails_as(result: Result, earlier: Result | None) -> bool:
    """Did all that fails in `result` fail in `earlier` too?"""
    if earlier is None or 0 in (result["exit"], earlier["exit"]):
        return False
    if (result["exit"] is None) != (earlier["exit"] is None) or result.get("did_not_load") != earlier.get(
        "did_not_load"
    ):
        return False
    if "failed" in result and "failed" in earlier and not set(result["failed"]) <= set(earlier["failed"]):
        return False
    return failed_count(result) <= failed_count(earlier)


def failed_count(result: Result) -> int:
    return result["counts"]["failed"] if "counts" in result else 0


def failed_on_its_merits(result: Result) -> bool:
    return result["exit"] not in (0, None, *_COULD_NOT_START) and not result.get("did_not_load")


def _results(runs: Iterable[Run], check: Check) -> list[tuple[Run, Result]]:
    return [(run, result) for run in runs for result in run["results"] if result["command"] == check.command]


def evidence_of(task: Task, check: Check, result: Result | None) -> Evidence:
    every = _results(task.runs, check)
    outcome: CheckOutcome
    if result is None:
        outcome = "out of date" if every else "not run"
    elif result["exit"] is None:
        outcome = "timed out"
    else:
        outcome = "failed" if result["exit"] else "passed"
    before = next((earlier for _, earlier in baselines(task, check.command)), None)
    waived = (r for approval in task.chain if "waiver" in approval for r in approval.get("results", []))
    return Evidence(
        check, outcome, result, before, any(r["command"] == check.command and r["exit"] != 0 for r in waived)
    )


def _is_flaky(results: Sequence[tuple[Run, Result]]) -> bool:
    """An edit of the docs keeps the evidence and may mend a check, so only the very same files count."""
    if not results or results[-1][1]["exit"] != 0:
        return False
    if results[-1][1].get("retried"):
        return True
    whole = results[-1][0].get("whole")
    return any(run.get("whole") == whole and failed_on_its_merits(result) for run, result in results)


_MOST_CHARACTERS = 70


def break_of(trial: Trial) -> str:
    change = trial["change"]
    return f"{change['file']}: {_short(change['old'])} → {_short(change['new']) or '(nothing)'}"


def _short(text: str) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= _MOST_CHARACTERS else flat[: _MOST_CHARACTERS - 1] + "…"


def finds_no_test(result: Result) -> bool:
    return "counts" in result and not result["counts"]["passed"] and not failed_count(result)
