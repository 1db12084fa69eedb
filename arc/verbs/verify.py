"""`verify`: run the approved checks and try the breaks, and record what came of them."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Event

from arc.changes.code import TaskCode
from arc.changes.tree import counts
from arc.checks import breaks, jobs, running
from arc.formats.markdown import is_prompt
from arc.gate.gate import Gate
from arc.model.errors import ArcError
from arc.model.events import Run, Trial
from arc.model.evidence import Check, approved_checks, breaks_to_try, evidence_now, evidence_of, trials_now
from arc.model.results import Result
from arc.model.scope import Scope
from arc.model.task import Task
from arc.model.text import some
from arc.storage import config, tasks
from arc.storage.editing import editing, stamp
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.verified import Verified, answer
from arc.verbs.view import plan_in_force, view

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
    chosen = tasks.require_open(choose(store, name))
    plan_in_force(store, chosen, client)
    # Outside the store's lock: checks take minutes, and may call Arc themselves.
    with jobs.exclusive(store, chosen.id, cancelled) as job:
        task = tasks.require_open(tasks.named(store, chosen.id))
        plan_in_force(store, task, client)
        runner = _Runner(store, job, progress, cancelled)
        # A call that had to wait joins the run before it, and does not repeat it.
        joined = [result for run in task.runs[len(chosen.runs) :] for result in run["results"]]
        task, results = _run_checks(runner, task, needed=needed, joined=joined)
        task, trials = _try_breaks(runner, task)
    latest = {result["command"]: result for result in (*joined, *results)}
    ran = [
        evidence_of(task, check, latest[check.command])
        for check in approved_checks(task)
        if check.command in latest
    ]
    shown = view(store, task, client)
    if runner.notes:
        shown["notes"] = [*shown.get("notes", []), *runner.notes]
    return answer(task, shown, ran, trials)


class _Runner:
    def __init__(
        self, store: Store, job: jobs.Job, progress: Progress | None, cancelled: Event | None
    ) -> None:
        self.store, self.cancelled = store, cancelled
        self._job, self._progress = job, progress or (lambda *_: None)
        self.notes: list[str] = []
        self._timeout = config.load(store)["check_timeout"]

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
        return running.run(check.command, check.ids, self.store.root, self._timeout, self.cancelled)


def _run_checks(
    runner: _Runner, task: Task, *, needed: bool, joined: list[Result]
) -> tuple[Task, list[Result]]:
    def due(code: TaskCode) -> list[Check]:
        evidence = evidence_now(task, code)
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
        after = TaskCode(runner.store, task)
        with editing(runner.store, task.id) as task:
            run = _run(task, "checks run", before, after)
            run["results"], run["whole"] = results, after.whole
            if any(result["command"] in (check.command for check in formatters) for result in results):
                run["formatted"] = after.in_scope
            if baseline:
                run["baseline"] = True
            task.record(run)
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
    due, before = breaks_to_try(task, gate.code, gate.reading.breaks), gate.code
    if problems := [f"{id}: {why}" for id, change in due.items() if (why := breaks.why_not(store, change))]:
        hint = f"Mend the break in {task.state['artifacts'][gate.name]}, then `verify --needed`."
        raise ArcError("invalid_break", "\n".join(problems), hint)

    check_of = {id: check for check in approved_checks(task) for id in check.criteria}
    trials: list[Trial] = []
    for id, change in due.items():
        outcome = breaks.attempt(store, change, partial(runner.run, check_of[id]), runner.cancelled)
        trials.append({"id": id, "change": change, "outcome": outcome})
    if trials:
        after = TaskCode(store, task)
        with editing(store, task.id) as task:
            run = _run(task, "breaks run", before, after)
            run["trials"] = trials
            task.record(run)
    return task, trials_now(task, before, gate.reading.breaks)


def _looked_at(store: Store, task: Task) -> TaskCode:
    """TaskCode is lazy, and this look must be taken before a check can change a file."""
    code = TaskCode(store, task)
    _ = code.fingerprints
    return code


def _run(task: Task, deed: str, before: TaskCode, after: TaskCode) -> Run:
    """It holds for the code as it was before, and also as it is after if only by-products differ."""
    run: Run = {"kind": "run", **stamp(task, deed), "results": [], "fingerprints": list(before.fingerprints)}
    if after.fingerprint != before.fingerprint:
        if rewritten := _rewritten(task, before, after):
            run["rewrote"] = rewritten[:20]
        else:
            run["fingerprints"] += after.fingerprints
    return run


def _no_work_yet(task: Task, code: TaskCode) -> bool:
    if task.done_steps:
        return False
    if not code.tree.git:
        return task.phase["baseline"] and not task.runs
    return not any(map(Scope(["steps"], task.plan).allows, code.changes.files))


def _rewritten(task: Task, before: TaskCode, after: TaskCode) -> list[str]:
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
