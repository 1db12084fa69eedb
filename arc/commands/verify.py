"""`verify`: run the approved checks and try the breaks, and record what came of them.

The last run of a check is always the one on the true code, so that no build output keeps a break or an old test.
"""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Annotated, NotRequired, TypedDict, cast

import typer

from arc.changes.git import separated
from arc.changes.tree import counts
from arc.changes.work import Work
from arc.checks import Job, breaks, exclusive, running
from arc.checks.judges import Judges
from arc.checks.output import excerpt
from arc.commands import Line, Options, caller, project_store, reply, say
from arc.commands.arguments import TaskArgument, TaskOption, either
from arc.commands.view import (
    UNSETTLED,
    TaskView,
    choose_task,
    end_with_next,
    field,
    head_lines,
    next_lines,
    plan_in_force,
    unsettled,
    view,
)
from arc.formats.markdown import is_prompt
from arc.gate import Gate
from arc.rules import digest
from arc.rules.concerns import old_tests_fail
from arc.rules.errors import ArcError
from arc.rules.evidence import (
    NOT_RUN,
    Check,
    Evidence,
    approved_checks,
    baselines,
    breaks_to_try,
    evidence_now,
    evidence_of,
    failed_on_its_merits,
    trials_now,
)
from arc.rules.scope import Scope
from arc.rules.shapes import Counts, Outcome, Result, Run, Trial
from arc.rules.task import Task, is_review
from arc.rules.text import some, told_counts
from arc.store import Store, dump, tasks
from arc.store.editing import editing, stamp
from arc.store.settings import load_config

_OUTPUT_IN_REPLY = 2_400  # bytes, shared by the failed checks
# A break can make a loop endless. So its check gets this many times its usual time, and a few seconds more.
_BREAK_TIMES, _BREAK_SECONDS = 10, 10
Progress = Callable[[int, int, str, Result | None], None]
"""Called before each check with its number, their count and its command; then again with its result."""


class CheckView(TypedDict):
    ids: list[str]
    passed: bool
    seconds: float
    command: NotRequired[str]
    counts: NotRequired[Counts]
    output: NotRequired[str]


class BreakView(TypedDict):
    id: str
    caught: bool
    outcome: NotRequired[Outcome]


class Verified(TaskView):
    checks: list[CheckView]
    breaks: NotRequired[list[BreakView]]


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
        runner = _Runner(store, task, job, progress, cancelled)
        # A call that had to wait joins the run before it, and does not repeat it.
        runner.check(needed=needed, joined=_results(task.runs[len(chosen.runs) :]))
        trials = runner.try_breaks() if is_review(task.phase) else None
    task = runner.task
    latest = {
        r["command"]: tasks.with_output(store, task.id, r) for r in _results(task.runs[len(chosen.runs) :])
    }
    ran = [
        evidence_of(task, check, latest[check.command])
        for check in approved_checks(task)
        if check.command in latest
    ]
    shown = view(store, task, client)
    if runner.notes:
        shown["notes"] = [*shown.get("notes", []), *runner.notes]
    return _answer(task, shown, ran, trials)


class _Runner:
    def __init__(
        self, store: Store, task: Task, job: Job, progress: Progress | None, cancelled: Event | None
    ) -> None:
        self.task = task
        self.notes: list[str] = []
        self._store, self._job, self._cancelled = store, job, cancelled
        self._progress = progress or (lambda *_: None)
        self._timeout = load_config(store)["check_timeout"]

    def check(self, *, needed: bool, joined: list[Result]) -> None:
        def due(work: Work) -> list[Check]:
            again = unsettled(self._store)
            evidence = [e for e in evidence_now(self.task, work) if e.result not in joined]
            return [e.check for e in evidence if not (needed and e.is_enough) or e.check.command in again]

        before = _looked_at(self._store, self.task)
        is_baseline = _no_work_yet(self.task, before)
        # The first run shows the code as it was found.
        formatters = [c for c in due(before) if c.is_formatter and (self.task.runs or not is_baseline)]
        results = self._format(formatters, before)
        before = _looked_at(self._store, self.task) if formatters else before
        checks = [check for check in due(before) if not check.is_formatter]
        if not checks and not formatters:
            return
        judges, old_tests = Judges(self._store, self.task, before), []
        if not is_baseline:
            self._take_baseline(judges, checks)
            old_tests = (
                self._run_old_tests(judges, checks) if "evidence" in self.task.phase["requires"] else []
            )
        results += self._run_all(checks)

        run, after = self._event("checks run", before, results)
        if formatters:
            run["formatted"] = after.in_scope
        if is_baseline:
            run["baseline"], run["beside"] = True, judges.beside
        if old_tests:
            run["judges"], run["old_tests"] = sorted(judges.changed), old_tests
        self._record(run)
        self._note_old_tests(before, judges)

    def try_breaks(self) -> list[Trial] | None:
        """Returns the trials of all the review's breaks, or None if it has no breaks."""
        store, task = self._store, self.task
        gate = Gate(store, task, _looked_at(store, task))
        if gate.has_review and gate.reading.error and not is_prompt(gate.reading.text or ""):
            self.notes.append(gate.reading.error.message)  # it may be why a break is not tried
        if not gate.has_review or not gate.reading.breaks:
            return None
        due = breaks_to_try(task, gate.work, gate.reading.breaks)
        scripts = Judges(store, task, gate.work).scripts_among(change["file"] for change in due.values())
        problems = [f"{id}: {why}" for id, change in due.items() if (why := breaks.why_not(store, change))]
        problems += [
            f"{id}: {c['file']} is a check's script. Break the code."
            for id, c in due.items()
            if c["file"] in scripts
        ]
        if problems:
            hint = f"Mend the break in {task.state['artifacts'][gate.name]}, then `verify --needed`."
            raise ArcError("invalid_break", "\n".join(problems), hint)

        check_of = {id: check for check in approved_checks(task) for id in check.criteria if id in due}
        trials: list[Trial] = []
        self._unsettle(list(check_of.values()))
        for id, check in check_of.items():
            outcome = breaks.attempt(
                store, due[id], partial(self._run, check, self._patience(check)), self._cancelled
            )
            trials.append({"id": id, "change": due[id], "outcome": outcome, "check": check.command})
        if trials:
            results = self._run_all(list({check.command: check for check in check_of.values()}.values()))
            judged = [
                run
                for run in task.runs
                if "old_tests" in run and gate.work.known_as & set(run["fingerprints"])
            ]
            run = self._event("breaks run", gate.work, results)[0]
            run["trials"] = trials
            if judged:
                run["judges"], run["old_tests"] = judged[-1]["judges"], judged[-1]["old_tests"]
            self._record(run)
        return trials_now(self.task, gate.work, gate.reading.breaks)

    def _format(self, formatters: Sequence[Check], before: Work) -> list[Result]:
        """A file outside the plan that was clean before is put back."""
        if not formatters:
            return []
        known, dirty, git = set(before.changes.out_of_scope), before.tree.dirty, before.tree.git
        results = self._run_all(formatters)
        beyond = [path for path in Work(self._store, self.task).changes.out_of_scope if path not in known]
        clean = [path for path in beyond if git and path in before.tree.listing.files and path not in dirty]
        if git and clean:
            git.text("checkout-index", "--force", "-z", "--stdin", stdin=separated(clean))
        if left := [path for path in beyond if path not in clean]:
            self.notes.append(
                f"A formatter also rewrote {some(left)}, out of scope. Undo that before `submit`."
            )
        return results

    def _take_baseline(self, judges: Judges, checks: Sequence[Check]) -> None:
        """Where none was taken before the work, or other work has changed the tests since."""

        def is_due(check: Check) -> bool:
            if taken := baselines(self.task, check.command):
                return "counts" in taken[0][1] and taken[0][0].get("beside") != judges.beside
            return judges.may_hide_tests

        if due := list(filter(is_due, checks)):
            self._unsettle(due)
            with suppress(ValueError):  # the old tests are then run with no count to compare with
                with judges.put_back(self._cancelled, all_work=True):
                    results = self._run_all(due, "before the work: ")
                self._record(
                    {
                        "kind": "run",
                        **stamp(self.task, "baseline run"),
                        "results": results,
                        "fingerprints": [],
                        "baseline": True,
                        "beside": judges.beside,
                    }
                )

    def _run_old_tests(self, judges: Judges, checks: Sequence[Check]) -> list[Result]:
        due = [check for check in checks if judges.bear_on(check.command)]
        if not due:
            return []
        self._unsettle(due)
        try:
            with judges.put_back(self._cancelled):
                return self._run_all(due, "with the old tests: ")
        except ValueError as error:
            self.notes.append(f"The old tests could not be run: {error}")
            return [
                {"ids": check.ids, "command": check.command, "exit": NOT_RUN, "seconds": 0} for check in due
            ]

    def _note_old_tests(self, work: Work, judges: Judges) -> None:
        failing = [one.old_tests for one in evidence_now(self.task, work) if old_tests_fail(one)]
        if failing and failing[0] and failing[0]["exit"] != NOT_RUN:
            output = tasks.with_output(self._store, self.task.id, failing[0]).get("output", "")
            self.notes.append(
                f"With {some(sorted(judges.changed))} as before the work, the old tests fail. Mend the code. Only if"
                f" the request makes them wrong, list the file under `outdates` in the plan.\n{excerpt(output, 800)}"
            )

    def _patience(self, check: Check) -> float:
        usual = max(
            (r["seconds"] for run in self.task.runs for r in run["results"] if r["command"] == check.command),
            default=0,
        )
        return min(self._timeout, _BREAK_SECONDS + _BREAK_TIMES * usual)

    def _run_all(self, checks: Sequence[Check], label: str = "") -> list[Result]:
        """With no `label`, on the true code."""
        results = []
        for number, check in enumerate(checks, 1):
            self._progress(number, len(checks), label + check.command, None)
            result = self._run(check, self._timeout)
            if check.is_formatter and result["exit"]:  # some exit with 1 because they changed a file
                result = self._run(check, self._timeout)
            self._progress(number, len(checks), label + check.command, result)
            if result["exit"] and "failed" not in result and "last_line" in result:
                # An unknown runner's failures are told apart by this. It is too short to give a secret away.
                result["failed"] = [digest.of_text(re.sub(r"[\d.]+", "", result["last_line"]))[:4]]
            results.append(tasks.keep_output(self._store, self.task.id, result))
            if not label and check.command in (left := unsettled(self._store)):
                self._store.cache(UNSETTLED, dump({"checks": [c for c in left if c != check.command]}))
        return results

    def _run(self, check: Check, seconds: float) -> Result:
        self._job.tell(check.command)
        return running.run(check.command, check.ids, self._store.root, seconds, self._cancelled)

    def _unsettle(self, checks: Sequence[Check]) -> None:
        commands = {*unsettled(self._store), *(check.command for check in checks)}
        self._store.cache(UNSETTLED, dump({"checks": sorted(commands)}))

    def _event(self, deed: str, before: Work, results: list[Result]) -> tuple[Run, Work]:
        """It holds for the code as it was before, and also as it is after if only by-products differ."""
        after = Work(self._store, self.task)
        run: Run = {
            "kind": "run",
            **stamp(self.task, deed),
            "results": results,
            "fingerprints": list(before.fingerprints),
        }
        run["whole"] = after.whole
        if after.fingerprint != before.fingerprint:
            if rewritten := _rewritten(self.task, before, after):
                run["rewrote"] = rewritten[:20]
            else:
                run["fingerprints"] += after.fingerprints
        return run, after

    def _record(self, run: Run) -> None:
        with editing(self._store, self.task.id) as self.task:
            self.task.append({**run, **stamp(self.task, run["event"])})


def _results(runs: Sequence[Run]) -> list[Result]:
    """On the true code."""
    return [result for run in runs if run["fingerprints"] for result in run["results"]]


def _looked_at(store: Store, task: Task) -> Work:
    """`Work` is lazy, and this look must be taken before a check can change a file."""
    work = Work(store, task)
    _ = work.fingerprints
    return work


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


def _answer(task: Task, shown: TaskView, ran: Sequence[Evidence], trials: Sequence[Trial] | None) -> Verified:
    """A failure is refused, unless it is what this run was for: the baseline, or a test written before its fix."""
    failed = [(one.check, one.result) for one in ran if one.result and not one.is_enough]
    outputs = {
        c.command: excerpt(r.get("output", ""), _OUTPUT_IN_REPLY // len(failed) + 1) for c, r in failed
    }
    is_baseline = (
        bool(failed) and task.runs[-1].get("baseline") and all(r["exit"] is not None for _, r in failed)
    )
    is_due = "failing_check" in task.phase["requires"] and any(
        c.criteria and failed_on_its_merits(r) for c, r in failed
    )
    if failed and not is_baseline and not is_due:
        lines = [f"{len(failed)} of {len(ran)} checks failed."]
        for check, result in failed:
            timed_out = (
                f"ran out of time after {result['seconds']:.0f} s (`check_timeout` in .arc/config.yaml)"
            )
            ending = timed_out if result["exit"] is None else f"exit {result['exit']}"
            lines += [
                f"`{check.command}`: {ending}" + (f" ({check.name})" if check.ids else ""),
                outputs[check.command],
            ]
        raise ArcError("checks_failed", "\n".join(filter(None, lines)), f"Recorded. {shown['next']['text']}")

    verified = cast(Verified, shown)
    verified["checks"] = [
        _check_view(one.result, outputs.get(one.check.command)) for one in ran if one.result
    ]
    if failed:
        lead = (
            "This is the baseline."
            if is_baseline
            else "It fails, as it should. Make sure that the fault is the cause."
        )
        verified["next"]["text"] = f"{lead} {verified['next']['text']}"
    if trials is not None:
        verified["breaks"] = list(map(_break_view, trials))
        if advice := _advice(trials):
            verified["next"] = {"actor": "agent", "verb": "verify", "text": advice}
        elif verified["next"]["verb"] == "submit":
            verified["next"]["text"] = "When the report is finished, `submit`."
    return end_with_next(verified)


def _check_view(result: Result, output: str | None) -> CheckView:
    shown: CheckView = {"ids": result["ids"], "passed": result["exit"] == 0, "seconds": result["seconds"]}
    if not result["ids"]:
        shown["command"] = result["command"]
    if "counts" in result:
        shown["counts"] = result["counts"]
    if output:
        shown["output"] = output
    return shown


def _break_view(trial: Trial) -> BreakView:
    if trial["outcome"] == "caught":
        return {"id": trial["id"], "caught": True}
    return {"id": trial["id"], "caught": False, "outcome": trial["outcome"]}


def _advice(trials: Sequence[Trial]) -> str | None:
    if survived := [trial["id"] for trial in trials if trial["outcome"] == "survived"]:
        return f"{some(survived)}: the check missed the break. Keep it, strengthen the test, then `verify --needed`."
    if useless := [trial["id"] for trial in trials if trial["outcome"] != "caught"]:
        way = "Write a slip that gives a wrong result, not a crash or a hang, then `verify --needed`."
        return f"The break of {some(useless)} proves nothing. {way}"
    return None


def _lines(view: Verified) -> Iterator[Line]:
    yield from (("quiet", check["output"]) for check in view["checks"] if "output" in check)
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
