"""What deserves a second look at a gate, though it stops nothing."""

from collections.abc import Iterator

from arc.checks import lint
from arc.gate import Gate
from arc.history.promises import Promises
from arc.rules.evidence import break_of, checks_of, runs_on
from arc.rules.requirements import seen_to_fail
from arc.rules.scope import Scope, overlap, step_patterns, untouched
from arc.rules.shapes import PLAN, Plan
from arc.rules.text import some
from arc.store import tasks
from arc.store.index import list_tasks
from arc.store.tasks import other_worktrees


def notes_at(gate: Gate) -> Iterator[str]:
    if not gate.work.tree.git:
        yield "This is not a git repository, so changes could not be compared."
    if lost := gate.work.changes.lost:
        yield f"Uncommitted changes from before the task are gone (stashed, or lost?): {some(lost)}"
    if (left_out := gate.inherited[1]) and (
        gate.reading.plan or any(a["phase"] == PLAN for a in gate.task.unattended)
    ):
        yield f"Promises that this task does not run (`arc promises --run` does): {', '.join(left_out)}"
    if gate.reading.plan:
        yield from _of_plan(gate, gate.reading.plan)
    elif gate.task.plan and gate.judges_code:
        yield from _of_checks(gate, gate.task.plan)
        yield from _of_steps(gate, gate.task.plan)
        yield from _of_breaks(gate)
        yield from (
            f"A nit, not mended: {nit}" for nit in (gate.review.get("nits", []) if gate.review else [])
        )
        if gate.phase.get("review") and not gate.has_review:
            yield "No agent reviewed this change."
        yield from _promises_at_risk(gate)


def cannot_start(gate: Gate, plan: Plan) -> Iterator[str]:
    planned = Scope(["steps", "docs"], plan, gate.rules).allows
    for check in checks_of(plan, gate.rules):
        if why := lint.why_not(check.command, gate.store.root, planned):
            yield f"The check {check.name} cannot start. {why}"


def _of_plan(gate: Gate, plan: Plan) -> Iterator[str]:
    store, task = gate.store, gate.task
    yield from cannot_start(gate, plan)
    if dirty := gate.work.changes.already_dirty:
        yield f"Already changed before the task began: {some(dirty)}"
    if task.grant:
        yield f"Your grant through {task.grant['through']} stays in force. Sending the plan back ends it."
    if gate.standing.waits_for:
        yield f"It is queued: the work can begin when task {gate.standing.waits_for} is done."

    rows = list_tasks(store, refresh=False)[0]
    others = [tasks.read(store, row["id"]) for row in rows if row["status"] not in ("done", "dropped")]
    others += [other for worktree in other_worktrees(store) for other in tasks.taken_up(worktree)]
    for other in {other.id: other for other in others if other}.values():
        in_turn = task.id in (other.id, other.after) or other.id == task.after
        if not in_turn and (shared := overlap(step_patterns(plan), step_patterns(other.latest_plan))):
            yield f"Overlaps open task {other.id} ({other.state['title']}): {some(shared)}"


def _of_checks(gate: Gate, plan: Plan) -> Iterator[str]:
    must_change = {criterion["id"] for criterion in plan["criteria"] if not criterion.get("keeps")}
    proven = {trial["id"] for trial in gate.trials or [] if trial["outcome"] == "caught"}
    proven.update(seen_to_fail(gate.task, None))
    for evidence in gate.evidence:
        doubtful = [id for id in evidence.check.criteria if id in must_change - proven]
        if doubtful and not gate.task.amends and evidence.before and evidence.before["exit"] == 0:
            yield f"The check of {some(doubtful)} passed before any work, so it may prove nothing."
        if evidence.was_broken:
            yield f"The promise {evidence.check.name} was broken before the work, and still is."
    wants_baseline = any(phase["baseline"] for phase in gate.task.phases.values())
    if (
        wants_baseline
        and gate.evidence
        and not proven
        and not any(run.get("baseline") for run in gate.task.runs)
    ):
        yield "The checks were not run before the work, so one may have passed all along."


def _of_steps(gate: Gate, plan: Plan) -> Iterator[str]:
    changed, done = list(gate.work.changes.files), gate.task.done_steps
    left: list[str] = []
    for step in plan["steps"] if gate.work.tree.git and not gate.task.amends else []:
        idle = untouched(step["files"], changed) if step["id"] in done else []
        if len(idle) < len(set(step["files"])):  # with none changed, it is a concern
            left += idle
    if left:
        yield f"Planned, and not changed: {some(left)}"


def _promises_at_risk(gate: Gate) -> Iterator[str]:
    out_of_scope = set(gate.work.changes.out_of_scope)
    on_them = Promises(gate.store).on(out_of_scope.__contains__) if out_of_scope else []
    if names := [one.promise["name"] for one in on_them if one.promise not in gate.promises]:
        yield f"Promises on the files out of scope were not run (`arc promises --run` does): {some(names)}"


def _of_breaks(gate: Gate) -> Iterator[str]:
    for run in runs_on(gate.task, gate.work) if gate.has_review else []:
        for trial in run.get("trials", []):
            if trial["outcome"] == "survived" and trial not in (gate.trials or []):
                yield f"The check of {trial['id']} missed a break that was then withdrawn: {break_of(trial)}"
