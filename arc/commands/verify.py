"""`verify`: run the approved checks and try the breaks, and record what came of them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from threading import Event
from typing import Annotated, NotRequired, TypedDict, cast

import typer

from arc.changes.tree import counts
from arc.changes.work import Work
from arc.checks import Job, breaks, exclusive, running
from arc.checks.output import excerpt
from arc.commands import Line, Options, caller, project_store, reply, say
from arc.commands.arguments import TaskArgument, TaskOption, either
from arc.commands.view import (
    TaskView,
    choose_task,
    end_with_next,
    field,
    head_lines,
    next_lines,
    plan_in_force,
    view,
)
from arc.formats.markdown import is_prompt
from arc.gate import Gate
from arc.rules.errors import ArcError
from arc.rules.evidence import (
    Check,
    Evidence,
    approved_checks,
    breaks_to_try,
    evidence_now,
    evidence_of,
    failed_on_its_merits,
    trials_now,
)
from arc.rules.scope import Scope
from arc.rules.shapes import Counts, Outcome, Result, Run, Trial
from arc.rules.task import Task
from arc.rules.text import some, told_counts
from arc.store import Store, tasks
from arc.store.editing import editing, stamp
from arc.store.settings import load_config


def _lines(view: "Verified") -> Iterator[Line]:
    yield from head_lines(view)
    for tried in view.get("breaks", []):
        yield field(
            "break", ("good" if tried["caught"] else "bad", f"{tried['id']} {tried.get('outcome', 'caught')}")
        )
    yield from next_lines(view)


def report_check(number: int, count: int, command: str, result: Result | None) -> None:
    if result is None:
        say([[("quiet", f"[{number}/{count}] "), f"$ {command}"]], sys.stderr)
    else:
        tests = f": {told_counts(result['counts'])}" if "counts" in result else ""
        outcome = ("good", "passed") if result["exit"] == 0 else ("warn", "failed")
        say([["      ", outcome, ("quiet", f" in {result['seconds']:.1f} s{tests}")]], sys.stderr)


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
            excerpt(result.get("output", ""), _OUTPUT_IN_REPLY // len(failed) + 1),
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


Progress = Callable[[int, int, str, Result | None], None]
"""Called before each check with its number, their count and its command; then again with its result."""


def verify(
    store: Store,
    name: str | None,
    client: str | None,
    *,
    needed: bool = False,
    progress: Progress | None = None,
    cancelled: Event | None = None,
) -> Verified:
    chosen = tasks.require_open(choose_task(store, name))
    plan_in_force(store, chosen, client)
    # Outside the store's lock: checks take minutes, and may call Arc themselves.
    with exclusive(store, chosen.id, cancelled) as job:
        task = tasks.require_open(tasks.named(store, chosen.id))
        plan_in_force(store, task, client)
        runner = _Runner(store, task.id, job, progress, cancelled)
        # A call that had to wait joins the run before it, and does not repeat it.
        joined = [result for run in task.runs[len(chosen.runs) :] for result in run["results"]]
        task, results = _run_checks(runner, task, needed=needed, joined=joined)
        task, trials = _try_breaks(runner, task)
    latest = {result["command"]: result for result in (*joined, *results)}
    ran = [
        evidence_of(task, check, tasks.with_output(store, task.id, latest[check.command]))
        for check in approved_checks(task)
        if check.command in latest
    ]
    shown = view(store, task, client)
    if runner.notes:
        shown["notes"] = [*shown.get("notes", []), *runner.notes]
    return answer(task, shown, ran, trials)


class _Runner:
    def __init__(
        self, store: Store, task_id: str, job: Job, progress: Progress | None, cancelled: Event | None
    ) -> None:
        self.store, self.cancelled = store, cancelled
        self._job, self._progress = job, progress or (lambda *_: None)
        self._task_id = task_id
        self.notes: list[str] = []
        self._timeout = load_config(store)["check_timeout"]

    def run_all(self, checks: Sequence[Check]) -> list[Result]:
        results = []
        for number, check in enumerate(checks, 1):
            self._progress(number, len(checks), check.command, None)
            result = self.run(check)
            if check.is_formatter and result["exit"]:  # some exit with 1 because they changed a file
                result = self.run(check)
            self._progress(number, len(checks), check.command, result)
            results.append(result)
        return results

    def run(self, check: Check) -> Result:
        self._job.tell(check.command)
        result = running.run(check.command, check.ids, self.store.root, self._timeout, self.cancelled)
        return tasks.keep_output(self.store, self._task_id, result)


def _run_checks(
    runner: _Runner, task: Task, *, needed: bool, joined: list[Result]
) -> tuple[Task, list[Result]]:
    def due(work: Work) -> list[Check]:
        evidence = evidence_now(task, work)
        return [e.check for e in evidence if not (needed and e.is_enough) and e.result not in joined]

    before, results = _looked_at(runner.store, task), []
    baseline = _no_work_yet(task, before)
    formatters = [check for check in due(before) if check.is_formatter]
    if formatters and (task.runs or not baseline):  # the first run shows the code as it was found
        known = set(before.changes.out_of_scope)
        results += runner.run_all(formatters)
        before = _looked_at(runner.store, task)
        if beyond := [path for path in before.changes.out_of_scope if path not in known]:
            runner.notes.append(
                f"A formatter also rewrote {some(beyond)}, out of scope. Undo that before `submit`."
            )
    checks = [check for check in due(before) if not check.is_formatter]
    results += runner.run_all(checks)
    if results:
        after = Work(runner.store, task)
        with editing(runner.store, task.id) as task:
            run = _run(task, "checks run", before, after)
            run["results"], run["whole"] = results, after.whole
            if any(result["command"] in (check.command for check in formatters) for result in results):
                run["formatted"] = after.in_scope
            if baseline:
                run["baseline"] = True
            task.append(run)
    return task, results


def _try_breaks(runner: _Runner, task: Task) -> tuple[Task, list[Trial] | None]:
    """Returns the trials of all the review's breaks, or None if it has no breaks."""
    if "verdicts" not in task.phase["requires"]:
        return task, None
    store, gate = runner.store, Gate(runner.store, task, _looked_at(runner.store, task))
    if gate.has_review and gate.reading.error and not is_prompt(gate.reading.text or ""):
        runner.notes.append(gate.reading.error.message)  # it may be why a break is not tried
    if not gate.has_review or not gate.reading.breaks:
        return task, None
    due, before = breaks_to_try(task, gate.work, gate.reading.breaks), gate.work
    if problems := [f"{id}: {why}" for id, change in due.items() if (why := breaks.why_not(store, change))]:
        hint = f"Mend the break in {task.state['artifacts'][gate.name]}, then `verify --needed`."
        raise ArcError("invalid_break", "\n".join(problems), hint)

    check_of = {id: check for check in approved_checks(task) for id in check.criteria}
    trials: list[Trial] = []
    for id, change in due.items():
        outcome = breaks.attempt(store, change, partial(runner.run, check_of[id]), runner.cancelled)
        trials.append({"id": id, "change": change, "outcome": outcome})
    if trials:
        after = Work(store, task)
        with editing(store, task.id) as task:
            run = _run(task, "breaks run", before, after)
            run["trials"] = trials
            task.append(run)
    return task, trials_now(task, before, gate.reading.breaks)


def _looked_at(store: Store, task: Task) -> Work:
    """TaskCode is lazy, and this look must be taken before a check can change a file."""
    work = Work(store, task)
    _ = work.fingerprints
    return work


def _run(task: Task, deed: str, before: Work, after: Work) -> Run:
    """It holds for the code as it was before, and also as it is after if only by-products differ."""
    run: Run = {"kind": "run", **stamp(task, deed), "results": [], "fingerprints": list(before.fingerprints)}
    if after.fingerprint != before.fingerprint:
        if rewritten := _rewritten(task, before, after):
            run["rewrote"] = rewritten[:20]
        else:
            run["fingerprints"] += after.fingerprints
    return run


def _no_work_yet(task: Task, work: Work) -> bool:
    if task.done_steps:
        return False
    if not work.tree.git:
        return task.phase["baseline"] and not task.runs
    return not any(map(Scope(["steps"], task.plan).allows, work.changes.files))


def _rewritten(task: Task, before: Work, after: Work) -> list[str]:
    """What changed under the checks, leaving out their by-products: untracked files that no step names."""
    old, new, steps = before.tree.files, after.tree.files, Scope(["steps"], task.plan)
    changed = sorted(
        {
            path
            for path, _ in old.items() ^ new.items()
            if counts(path) and path not in after.changed_by_others
        }
    )
    return [path for path in changed if steps.allows(path) or (path in old and before.tree.is_tracked(path))]


def command(
    name: TaskArgument = None,
    task: TaskOption = None,
    needed: Annotated[
        bool, typer.Option("--needed", help="Only the checks that have not passed on this code.")
    ] = False,
) -> None:
    """Run the approved checks, try a review's breaks in place, and record the evidence.

    Example: arc verify
    """
    progress = report_check if sys.stderr.isatty() or not Options.json else None
    reply(verify(project_store(), either(name, task), caller(), needed=needed, progress=progress), _lines)
