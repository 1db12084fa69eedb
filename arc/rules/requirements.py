"""What a phase requires before it is submitted, and so what comes next."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, TypedDict

from arc.rules.errors import ArcError, ErrorCode
from arc.rules.evidence import (
    WorkFacts,
    approved_checks,
    checks_of,
    evidence_now,
    failed_on_its_merits,
    finds_no_test,
)
from arc.rules.scope import Scope, next_wave
from arc.rules.shapes import PLAN, Approval, Phase, Requirement
from arc.rules.standing import Standing, judges_code
from arc.rules.task import Task, has_artifact
from arc.rules.text import some


def seen_to_fail(task: Task, work: WorkFacts | None) -> list[str]:
    """The criteria whose checks failed earlier in the task, on tests that are still there."""
    criteria = {check.command: check.criteria for check in checks_of(task.plan, None)}
    for approval in reversed(task.chain):
        failed = [result for result in approval.get("results", []) if failed_on_its_merits(result)]
        ids = [id for result in failed for id in criteria.get(result["command"], [])]
        if ids and "tests" in approval and not (work and altered_tests(task, approval, work)):
            return ids
    return []


def altered_tests(task: Task, seen_failing: Approval, work: WorkFacts) -> list[str]:
    if seen_failing["tests"] == work.tests:
        return []
    if not work.tree.git:
        return ["a test file"]
    is_test, altered = Scope(["tests"], task.plan, task.rules).allows, []
    for path, frozen in task.files(seen_failing).items():
        now = work.changes.files.get(path)
        if is_test(path) and (now is None or now["after"] != frozen["after"]):
            old, new = work.tree.lines(path, frozen["after"]), now and work.tree.lines(path, now["after"])
            if not old or not new or not only_gained_paragraphs(old, new):
                altered.append(path)
    return altered


def only_gained_paragraphs(old: Sequence[str], new: Sequence[str]) -> bool:
    """Is every old line still there, with each addition beside a blank line or at the end?

    So a test or an import can be added, and a `return` cannot be slipped into a test. The lines are hashes.
    """
    at = 0
    for number, line in enumerate(old):
        start = at
        while at < len(new) and new[at] != line:
            at += 1
        if at == len(new):
            return False
        neighbours = [*old[max(0, number - 1) : number + 1], new[start], new[max(start, at - 1)]]
        if at > start and _BLANK not in neighbours:
            return False
        at += 1
    return True


_BLANK = "47DEQpj8HBSa-_TI"  # the hash of an empty line


class Unmet(NamedTuple):
    code: ErrorCode
    cause: str
    verb: str
    remedy: str


def _steps(task: Task, work: WorkFacts | None) -> Unmet | None:
    steps, done = task.plan["steps"] if task.plan else [], task.done_steps
    left = [step["id"] for step in steps if step["id"] not in done]
    if not left:
        return None
    wave = [step["id"] for step in next_wave(steps, done)]
    remedy = f"Do {some(wave)}{' (independent)' if wave[1:] else ''}, then mark with `step`."
    return Unmet("steps_left", f"Not done: {some(left)}.", "step", remedy)


def _evidence(task: Task, work: WorkFacts | None) -> Unmet | None:
    lacking = [evidence for evidence in evidence_now(task, work) if not evidence.is_enough]
    if not lacking:
        return None
    if all(evidence.fails for evidence in lacking):
        way_on = "If it lies outside this task, finish the rest and `submit` with `blocked`: a person can --waive it."
        if any(evidence.check.promises for evidence in lacking):
            way_on = f"To end a promise on purpose, list it under `retires` in the plan. {way_on}"
        if any(e.check.promises and e.result and finds_no_test(e.result) for e in lacking):
            cause = f"The check of {some([e.check.name for e in lacking if e.check.promises])} finds no test."
            advice = "If its test moved, give it a new check in the plan: `retires: [{promise, why, check}]`."
            return Unmet("checks_failed", cause, "submit", f"{advice} {way_on}")
        cause = f"Failing: {some([evidence.check.name for evidence in lacking])}."
        return Unmet("checks_failed", cause, "verify", f"{_way_to_fix(task)} and run `verify`. {way_on}")
    if not task.runs:
        cause = "The checks have not run."
    elif rewrote := task.runs[-1].get("rewrote"):
        cause = f"The evidence is out of date: {some(rewrote)} changed while the checks ran."
        remedy = (
            "If a check writes it, put it back (`git restore`), and that run counts; if the work changed it too,"
            " `submit` with `blocked`. Otherwise run `verify --needed`."
        )
        return Unmet("no_evidence", cause, "verify", remedy)
    elif all(evidence.check.is_formatter for evidence in lacking):
        cause = "The formatters have not run on the latest edits."
    else:
        cause = "The evidence is out of date: the code or the checks changed."
        if others := work.changed_by_others if work else None:
            cause += (
                f" Other tasks changed {some([f'{path} (task {id})' for path, id in others.items()], 3)}."
            )
    return Unmet("no_evidence", cause, "verify", "Run `verify --needed`.")


def coding_phase(task: Task) -> str:
    """The latest so far in which the code may change."""
    reached = list(task.phases.values())[: task.position(task.phase["name"]) + 1]
    coding = [phase for phase in reached if {"steps", "code"} & set(phase["writes"])]
    return (coding or reached)[-1]["name"]


def _way_to_fix(task: Task) -> str:
    back = coding_phase(task)
    return (
        "Fix the cause" if back == task.phase["name"] else f"Fix the cause (to change code, `reopen {back}`)"
    )


def _failing_check(task: Task, work: WorkFacts | None) -> Unmet | None:
    if work and seen_to_fail(task, work):
        return None
    own = [e for e in evidence_now(task, work) if e.check.criteria and e.result is not e.before]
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


def _same_tests(task: Task, work: WorkFacts | None) -> Unmet | None:
    seen_failing = [approval for approval in task.approvals.values() if "tests" in approval]
    if not work or not seen_failing or not (altered := altered_tests(task, seen_failing[-1], work)):
        return None
    remedy = (
        "Restore those lines, and set further tests off by a blank line. To change the test itself,"
        f" `reopen {seen_failing[-1]['phase']}` and show it failing again."
    )
    return Unmet(
        "tests_changed", f"Tests that were seen to fail have changed: {some(altered)}.", "reopen", remedy
    )


OF_CODE: dict[Requirement, Callable[[Task, WorkFacts | None], Unmet | None]] = {
    "steps": _steps,
    "evidence": _evidence,
    "failing_check": _failing_check,
    "same_tests": _same_tests,
}
OF_PLAN: tuple[Requirement, ...] = ("criteria", "test_first")
OF_REVIEW: tuple[Requirement, ...] = ("verdicts",)
"""These two kinds are checked where the artifact is read, so that each problem has its line."""


def unmet(task: Task, phase: Phase, work: WorkFacts | None) -> Iterator[Unmet]:
    for name in phase["requires"]:
        if name in OF_CODE:
            if problem := OF_CODE[name](task, work):
                yield problem
        elif name not in (*OF_PLAN, *OF_REVIEW):
            message = f"Task {task.id} requires `{name}`, which this version of Arc does not know."
            raise ArcError("unknown_requirement", message, "Upgrade Arc.")


def with_work(standing: Standing, task: Task, work: WorkFacts) -> Standing:
    """A task waits only while its code is as it was submitted. That never changes what may be written."""
    if standing.status != "waiting" or not task.submission or not judges_code(task, standing.gate):
        return standing
    then, now = (
        {path: c["after"] for path, c in files.items()} for files in (task.submitted, work.changes.files)
    )
    if then == now and ("blocked" in task.submission or not any(unmet(task, standing.gate, work))):
        return standing
    return standing._replace(status="working")


class Next(TypedDict):
    actor: Literal["agent", "person", "none"]
    verb: str | None
    text: str


def next_action(
    task: Task, standing: Standing, work: WorkFacts | None = None, *, for_agent: bool = True
) -> Next:
    gate, paths = standing.gate["name"], task.state["artifacts"]
    if task.closed:
        closing = f"Done. Commit these with the code: {' '.join(task.own_files)}"
        if task.dropped:
            closing = "Nothing: the task was dropped."
        return {"actor": "none", "verb": None, "text": closing}
    if standing.phase != task.phase["name"]:
        way = f"Run `reopen {task.phase['name']}` and go on from there."
        return _agent("reopen", f"No approval supports the phase `{standing.phase}`. {way}")
    if standing.status == "waiting":
        return {"actor": "person", "verb": "approve", "text": _ask(task, gate, work, for_agent)}

    if standing.status == "working" and standing.waits_for and task.plan:
        action = _agent("resume", f"Queued. First finish task {standing.waits_for}: `resume` it.")
    elif standing.status == "working":
        action = _next_work(task, task.phase, work, for_agent)
    elif standing.artifacts.get(gate) is None:
        verb = "resume" if gate in paths else f"reopen {gate}"
        action = _agent(verb.split()[0], f"The file of {gate} is missing. `{verb}` writes it again.")
    else:
        restore = f"`arc show {task.id} --phase {gate} --approved` prints the approved text"
        action = _agent(
            "submit", f"{paths[gate]} changed after approval. `submit` it, or restore it ({restore})."
        )
    if task.rejection:
        action["text"] = (
            f"The person sent it back: first answer their reason (see `resume`). {action['text']}"
        )
    return action


def _ask(task: Task, gate: str, work: WorkFacts | None, for_agent: bool) -> str:
    blocked = (
        task.submission is not None and "blocked" in task.submission and any(unmet(task, task.phase, work))
    )
    if not for_agent:
        waive = " --waive WHY" if blocked else ""
        return f"Decide: `arc approve {task.id}{waive}`, `arc reject {task.id} -m WHY` or `arc review`."
    if blocked:
        return f"Stop: a person decides on {gate}, and approving needs `--waive WHY`."
    if gate == PLAN and task.plan:
        return "A person decides on the amendment. Go on with what was approved before; then stop."
    return "Stop: a person decides."


def _next_work(task: Task, phase: Phase, work: WorkFacts | None, for_agent: bool) -> Next:
    lead = f"Skill {phase['skill']}. " if for_agent else ""
    if task.submission and task.submission["phase"] == phase["name"]:
        lead += "It changed after it was submitted. "
    if not task.runs and not task.done_steps and _wants_baseline(task, phase, work):
        return _agent("verify", lead + "Before any edit, run `verify` once for a baseline.")
    problem = next(unmet(task, phase, work), None)
    broken_earlier = problem and problem.code == "checks_failed" and "steps" not in phase["writes"]
    if _is_untracked_work(phase) and not _has_begun(work) and not broken_earlier:
        verb = problem.verb if problem else "submit"
        return _agent(verb, f"{lead}Do the {phase['name']} work, then `{verb}`.")
    if problem:
        cause = "" if problem.verb == "step" or work is None else f"{problem.cause} "
        return _agent(problem.verb, lead + cause + problem.remedy)
    if has_artifact(phase) and (phase["name"] in task.state["artifacts"] or not phase.get("review")):
        if phase.get("review"):
            lead = "Review it, by skill verify. " if for_agent else ""
        path = task.state["artifacts"].get(phase["name"], "the file that `resume` lays out")
        drafted = any(event["kind"] == "drafted" and event["phase"] == phase["name"] for event in task.events)
        return _agent("submit", f"{lead}{'Revise' if drafted else 'Fill in'} {path}, then `submit`.")
    return _agent("submit", f"{lead}When the work is finished, `submit`.")


def _wants_baseline(task: Task, phase: Phase, work: WorkFacts | None) -> bool:
    """Only a run before the work can tell whether a promise was broken, or a test skipped, already."""
    if phase["baseline"] or not approved_checks(task):
        return bool(approved_checks(task))
    edits_tests = "steps" in phase["writes"] and Scope(["tests"], task.plan, task.rules).describe()
    return bool(task.promises or edits_tests) and not _has_begun(work)


def _is_untracked_work(phase: Phase) -> bool:
    """Does no requirement or artifact tell whether this phase's work has been done?"""
    return not has_artifact(phase) and {"steps", "failing_check"}.isdisjoint(phase["requires"])


def _has_begun(work: WorkFacts | None) -> bool:
    return work is not None and len(work.changes.files) > len(work.changes.approved)


def _agent(verb: str, text: str) -> Next:
    return {"actor": "agent", "verb": verb, "text": text}
