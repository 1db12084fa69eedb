"""What a person is shown at a gate. It is made by the engine from facts, never taken from the agent."""

import difflib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from arc.gate.gate import Gate
from arc.model import digest
from arc.model.plan import Plan
from arc.model.records import PLAN, Change
from arc.model.requirements import commands, label, present_run, seen_to_fail
from arc.model.results import Result
from arc.model.scope import Scope, matcher, overlap, step_patterns
from arc.model.standing import judges_code
from arc.model.task import Task
from arc.model.text import printable, some
from arc.storage import tasks
from arc.storage.index import list_tasks
from arc.storage.store import Store
from arc.storage.worktrees import other_worktrees
from arc.verbs.view import plan_in_view

Tone = Literal["title", "heading", "plain", "quiet", "good", "warn", "bad"]
_MOST_FILES = 40
_OUTPUT_LINES = 4


class Line(NamedTuple):
    tone: Tone
    text: str


def summary(store: Store, gate: Gate) -> list[Line]:
    task, phase = gate.task, gate.phase["name"]
    lines = [Line("title", f"{task.state['title']} ({task.id}): the {phase} gate")]
    if path := task.state["artifacts"].get(phase):
        lines.append(Line("quiet", f"{path} (`arc show {task.id}` renders it)"))
    if difference := changed_since_approval(gate):
        tones: dict[str, Tone] = {"+": "good", "-": "bad"}
        lines += _part(
            "Changed since you approved it", [Line(tones.get(d[0], "quiet"), d) for d in difference]
        )
    if gate.reading.plan:
        lines += _plan(task, gate.reading.plan, gate)
    elif judges_code(task, gate.phase):
        lines += _part("Changed files", list(_files(gate)))
        lines += _part("Evidence", list(_evidence(gate)))
    verdicts = gate.reading.verdicts or []
    lines += _part(
        "The verifier's verdicts",
        [
            Line("good" if v["met"] else "bad", f"{v['id']} {'met' if v['met'] else 'NOT MET'}: {v['why']}")
            for v in verdicts
        ],
    )
    stray = [
        Line("bad", _described(p, gate.look.changes.files.get(p))) for p in gate.look.changes.out_of_scope
    ]
    lines += _part("Out of scope (approving accepts these)", stray)
    lines += _part("Note", [Line("warn", note) for note in notes(store, gate)])
    if refusal := gate.refusal():
        lines += _part("Not met", [Line("bad", text) for text in refusal.message.split("\n")])
    # A line break in the agent's text must not start what looks like a line of the engine's.
    return [Line(tone, printable(text).replace("\n", "\n      ⏎ ")) for tone, text in lines]


def summary_text(store: Store, gate: Gate) -> str:
    return "\n".join(line.text for line in summary(store, gate))


def changed_since_approval(gate: Gate) -> list[str]:
    """The artifact's difference from the last one that was approved, as the lines of a unified diff."""
    earlier = [approval for approval in gate.task.chain if approval["phase"] == gate.phase["name"]]
    approved = digest.kept(gate.task.state, earlier[-1].get("artifact")) if earlier else None
    if approved is None or gate.reading.text is None:
        return []
    difference = difflib.unified_diff(approved.split("\n"), gate.reading.text.split("\n"), n=1, lineterm="")
    return ["…" if line.startswith("@@") else line for line in list(difference)[3:]]


def notes(store: Store, gate: Gate) -> Iterator[str]:
    """What deserves a second look, though it breaks no rule."""
    task, changes = gate.task, gate.look.changes
    if not gate.look.tree.git:
        yield "This is not a git repository, so changes could not be compared."
    if changes.lost:
        yield f"Uncommitted changes from before the task are gone (stashed, or lost?): {some(changes.lost)}"
    if gate.reading.plan:
        if changes.already_dirty:
            yield f"Already changed before the task began: {some(changes.already_dirty)}"
        yield from _overlaps(store, task, gate.reading.plan)
    elif task.plan and judges_code(task, gate.phase):
        baseline = next((run for run in task.runs if run.get("baseline")), None)
        checks = commands(task.plan, task.rules)
        for result in baseline["results"] if baseline else []:
            if result["exit"] == 0 and checks.get(result["command"]):
                yield f"The check of {label(result)} passed before any work, so it may prove nothing."
        if checks and not baseline and any(phase["baseline"] for phase in task.phases.values()):
            yield "The checks were not run before the work, so one may have passed all along."
        is_test, named = matcher(gate.rules["test_files"]), step_patterns(task.plan)
        for path, change in changes.files.items():
            if is_test(path) and change["before"] and not change["after"]:
                yield f"A test file was deleted: {path}"
            elif is_test(path) and change["before"] and path not in named:
                yield f"A test file changed that no step names: {path}"


def _part(heading: str, lines: list[Line]) -> list[Line]:
    body = [Line(tone, f"  {text}") for tone, text in lines]
    return [Line("plain", ""), Line("heading", heading), *body] if body else []


def _plan(task: Task, plan: Plan, gate: Gate) -> list[Line]:
    """For a plan that was approved before, only what is new: the difference above has the rest."""
    old = task.plan
    criteria = [c for c in plan["criteria"] if not old or c not in old["criteria"]]
    lines = _part("Criteria", [line for c in criteria for line in _criterion(c["id"], c["text"], c["check"])])
    if not old:
        steps = [
            (Line("plain", f"{s['id']} {s['text']}"), Line("quiet", f"   {', '.join(s['files'])}"))
            for s in plan["steps"]
        ]
        lines += _part("Steps", [line for step in steps for line in step])
        lines += _part(
            "The project's checks", [Line("warn", f"$ {command}") for command in gate.rules["checks"]]
        )
    allowed = []
    for name, phase in list(task.phases.items())[task.position(PLAN) + 1 :]:
        before = Scope.of(phase, old, gate.rules).describe() if old else []
        patterns = [p for p in Scope.of(phase, plan, gate.rules).describe() if p not in before]
        if patterns or not old:
            ending = "" if phase["gate"] else " (no gate)"
            allowed.append(Line("plain", f"{name}{ending}: {', '.join(patterns) or 'nothing'}"))
    return lines + _part("May now also change" if old else "May change", allowed)


def _criterion(id: str, text: str, check: str | None) -> list[Line]:
    how = Line("warn", f"   $ {check}") if check else Line("quiet", "   no check: left to judgement")
    return [Line("plain", f"{id} {text}"), how]


def _files(gate: Gate) -> Iterator[Line]:
    changes = gate.look.changes
    approved = list(filter(gate.task.person_approved, changes.approved))
    fresh = [path for path in changes.files if path not in approved and path not in changes.out_of_scope]
    yield from (Line("plain", _described(path, changes.files[path])) for path in fresh[:_MOST_FILES])
    if fresh[_MOST_FILES:]:
        yield Line("plain", f"and {len(fresh) - _MOST_FILES} more, all in scope")
    if approved:
        yield Line("quiet", f"as approved before: {some(approved)}")
    if not changes.files and gate.look.tree.git:
        yield Line("warn", "none")


def _described(path: str, change: Change | None) -> str:
    if change is None:
        return f"undone   {path}"
    return f"{'added' if not change['before'] else 'changed' if change['after'] else 'deleted':8} {path}"


def _evidence(gate: Gate) -> Iterator[Line]:
    task = gate.task
    run = present_run(task, gate.look)
    results: dict[str, Result] = {result["command"]: result for result in run["results"]} if run else {}
    for command, ids in commands(task.plan, task.rules).items():
        result = results.get(command)
        outcome = "not run" if not result else "passed" if result["exit"] == 0 else "FAILED"
        yield Line("good" if outcome == "passed" else "bad", f"{outcome:8} {' '.join([*ids, '$', command])}")
        ending = result["output"].splitlines()[-_OUTPUT_LINES:] if result else []
        yield from (Line("quiet", f"{'':8} │ {line}") for line in ending)
    for criterion in task.plan["criteria"] if task.plan else []:
        if not criterion["check"]:
            yield Line("warn", f"no check {criterion['id']} {criterion['text']}")
    if failed := [label(result) for result in seen_to_fail(task, gate.look)]:
        yield Line("good", f"{some(failed)} failed before the fix, with the same test files")


def _overlaps(store: Store, task: Task, plan: Plan) -> Iterator[str]:
    rows = list_tasks(store, refresh=False)[0]
    begun = [row["id"] for row in rows if row["status"] not in ("done", "dropped")]
    others = [tasks.read(store, task_id) for task_id in begun]
    others += [other for worktree in other_worktrees(store) for other in tasks.taken_up(worktree)]
    for other in {other.id: other for other in others if other and other.id != task.id}.values():
        if shared := overlap(step_patterns(plan), step_patterns(plan_in_view(other))):
            yield f"Overlaps open task {other.id} ({other.state['title']}): {some(shared)}"
