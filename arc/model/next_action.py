"""What comes next for a task, and who does it."""

from typing import Literal, TypedDict

from arc.model.code import Code
from arc.model.evidence import approved_checks
from arc.model.records import PLAN, Phase
from arc.model.requirements import unmet
from arc.model.scope import Scope
from arc.model.standing import Standing
from arc.model.task import Task, has_artifact


class Next(TypedDict):
    actor: Literal["agent", "person", "none"]
    verb: str | None
    text: str


def next_action(task: Task, standing: Standing, code: Code | None = None, *, for_agent: bool = True) -> Next:
    gate, paths = standing.gate["name"], task.state["artifacts"]
    if task.closed:
        own = [f".arc/states/{task.id}.state.json", *paths.values(), task.record_path, ".arc/.gitattributes"]
        closing = f"Done. Commit these with the code: {' '.join(own)}"
        if task.dropped:
            closing = "Nothing: the task was dropped."
        return {"actor": "none", "verb": None, "text": closing}
    if standing.phase != task.phase["name"]:
        way = f"Run `reopen {task.phase['name']}` and go on from there."
        return _agent("reopen", f"No approval supports the phase `{standing.phase}`. {way}")
    if standing.status == "waiting":
        return {"actor": "person", "verb": "approve", "text": _ask(task, gate, code, for_agent)}

    if standing.status == "working" and standing.waits_for and task.plan:
        action = _agent("resume", f"Queued. First finish task {standing.waits_for}: `resume` it.")
    elif standing.status == "working":
        action = _next_work(task, task.phase, code, for_agent)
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


def _ask(task: Task, gate: str, code: Code | None, for_agent: bool) -> str:
    blocked = (
        task.submission is not None and "blocked" in task.submission and any(unmet(task, task.phase, code))
    )
    if not for_agent:
        waive = " --waive WHY" if blocked else ""
        return f"Decide: `arc approve {task.id}{waive}`, `arc reject {task.id} -m WHY` or `arc review`."
    if blocked:
        return f"Stop: a person decides on {gate}, and approving needs `--waive WHY`."
    if gate == PLAN and task.plan:
        return "A person decides on the amendment. Go on with what was approved before; then stop."
    return "Stop: a person decides."


def _next_work(task: Task, phase: Phase, code: Code | None, for_agent: bool) -> Next:
    lead = f"Skill {phase['skill']}. " if for_agent else ""
    if task.submission and task.submission["phase"] == phase["name"]:
        lead += "It changed after it was submitted. "
    if not task.runs and not task.done_steps and _wants_baseline(task, phase, code):
        return _agent("verify", lead + "Before any edit, run `verify` once for a baseline.")
    problem = next(unmet(task, phase, code), None)
    broken_earlier = problem and problem.code == "checks_failed" and "steps" not in phase["writes"]
    if _is_untracked_work(phase) and not _has_begun(code) and not broken_earlier:
        verb = problem.verb if problem else "submit"
        return _agent(verb, f"{lead}Do the {phase['name']} work, then `{verb}`.")
    if problem:
        cause = "" if problem.verb == "step" or code is None else f"{problem.cause} "
        return _agent(problem.verb, lead + cause + problem.remedy)
    if has_artifact(phase):
        path = task.state["artifacts"].get(phase["name"], "the file that `resume` lays out")
        drafted = any(event["kind"] == "drafted" and event["phase"] == phase["name"] for event in task.events)
        return _agent("submit", f"{lead}{'Revise' if drafted else 'Fill in'} {path}, then `submit`.")
    return _agent("submit", f"{lead}When the work is finished, `submit`.")


def _wants_baseline(task: Task, phase: Phase, code: Code | None) -> bool:
    """Only a run before the work can tell whether a promise was broken, or a test skipped, already."""
    if phase["baseline"] or not approved_checks(task):
        return bool(approved_checks(task))
    edits_tests = "steps" in phase["writes"] and Scope(["tests"], task.plan, task.rules).describe()
    return bool(task.promises or edits_tests) and not _has_begun(code)


def _is_untracked_work(phase: Phase) -> bool:
    """Does no requirement or artifact tell whether this phase's work has been done?"""
    return not has_artifact(phase) and {"steps", "failing_check"}.isdisjoint(phase["requires"])


def _has_begun(code: Code | None) -> bool:
    return code is not None and len(code.changes.files) > len(code.changes.approved)


def _agent(verb: str, text: str) -> Next:
    return {"actor": "agent", "verb": verb, "text": text}
