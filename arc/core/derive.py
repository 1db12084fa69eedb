"""Where a task stands: its status, what may be written, and what comes next. None of it is stored."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypedDict

from arc.core import digest, people
from arc.core.records import PLAN, Phase, Rules
from arc.core.requirements import Code, commands, unmet
from arc.core.scope import Scope
from arc.core.task import Task, has_artifact

Status = Literal["working", "waiting", "stale", "done", "dropped"]


class Next(TypedDict):
    actor: Literal["agent", "person", "none"]
    verb: str | None
    text: str


class Facts(NamedTuple):
    artifacts: Mapping[str, str | None]
    """The digest of each artifact as it is on disk."""
    code: Code | None = None
    """None where looking at git would cost too much. That never changes what may be written."""
    client: str | None = None


class Standing(NamedTuple):
    status: Status
    phase: str
    gate: Phase
    """The phase whose gate comes next: an earlier one, while its approved artifact differs."""
    writable: Scope
    next: Next


def derive(task: Task, facts: Facts) -> Standing:
    phase, artifacts = task.phase, task.state["artifacts"]
    if task.closed:
        status: Status = "dropped" if task.dropped else "done"
        closing = "Nothing: the task was dropped." if task.dropped else "Done. Commit .arc/ with the code."
        return Standing(
            status, phase["name"], phase, Scope(), {"actor": "none", "verb": None, "text": closing}
        )

    changed = [
        name
        for name in task.phases
        if name in task.approvals and task.approvals[name].get("artifact") != facts.artifacts.get(name)
    ]
    gate = task.phases[changed[0]] if changed else phase
    only_artifacts = Scope(artifacts=[artifacts[n] for n in (*changed, gate["name"]) if n in artifacts])

    claimed = task.state["phase"]
    if claimed not in task.phases or task.position(claimed) > task.position(phase["name"]):
        text = (
            f"No approval supports the phase `{claimed}`. Run `reopen {phase['name']}` and go on from there."
        )
        return Standing("stale", str(claimed), gate, only_artifacts, _agent("reopen", text))

    writable = only_artifacts if changed else task.scope
    if _is_as_submitted(task, gate, facts):
        waiting: Next = {"actor": "person", "verb": "approve", "text": _ask(task, gate, facts.client)}
        return Standing("waiting", phase["name"], gate, writable, waiting)

    if changed and facts.artifacts.get(gate["name"]) is None:
        verb = "resume" if gate["name"] in artifacts else f"reopen {gate['name']}"
        action = _agent(verb.split()[0], f"The file of {gate['name']} is missing. `{verb}` writes it again.")
    elif changed:
        path = artifacts[gate["name"]]
        restore = f"`arc show {task.id} --phase {gate['name']} --approved` prints the approved text"
        action = _agent("submit", f"{path} changed after approval. `submit` it, or restore it ({restore}).")
    else:
        action = _next_work(task, phase, facts)
    if task.rejection:
        action["text"] = (
            f"The person sent it back: first answer their reason (see `resume`). {action['text']}"
        )
    return Standing("stale" if changed else "working", phase["name"], gate, writable, action)


def judges_code(task: Task, gate: Phase) -> bool:
    """Is the code part of what this gate approves? At the plan's gate, or an amendment's, it is not."""
    return gate is task.phase and gate["name"] != PLAN


def gate_digest(task: Task, gate: Phase, facts: Facts, rules: Rules) -> str:
    """The name of all that a person decides on at this gate."""
    assert facts.code
    changes = facts.code.changes
    shown = changes.files if judges_code(task, gate) else changes.out_of_scope
    return digest.of_data(
        {
            "task": [task.id, task.workflow_digest, gate["name"], task.previous, rules],
            "artifact": facts.artifacts.get(gate["name"]),
            "files": {path: changes.files[path]["after"] for path in shown if path in changes.files},
            "out_of_scope": changes.out_of_scope,
            "code": facts.code.fingerprint if judges_code(task, gate) else None,
        }
    )


def _is_as_submitted(task: Task, gate: Phase, facts: Facts) -> bool:
    submission = task.submission
    if not submission or submission["phase"] != gate["name"]:
        return False
    if submission.get("artifact") != facts.artifacts.get(gate["name"]):
        return False
    if facts.code is None or not judges_code(task, gate):
        return True
    submitted = {path: change["after"] for path, change in submission.get("files", {}).items()}
    now = {path: change["after"] for path, change in facts.code.changes.files.items()}
    return submitted == now and not unmet(task, gate, facts.code)


def _next_work(task: Task, phase: Phase, facts: Facts) -> Next:
    lead = f"Skill {phase['skill']}. " if facts.client else ""
    if task.submission and task.submission["phase"] == phase["name"]:
        lead += "It changed after it was submitted. "
    if phase["baseline"] and commands(task.plan, task.rules) and not task.runs and not task.done_steps:
        return _agent("verify", lead + "Before any edit, run `verify` once for a baseline; checks may fail.")
    problem = next(iter(unmet(task, phase, facts.code, first_only=True)), None)
    broken_earlier = problem and problem.code == "checks_failed" and "steps" not in phase["writes"]
    if _is_untracked_work(phase) and not _has_begun(facts.code) and not broken_earlier:
        verb = problem.verb if problem else "submit"
        return _agent(verb, f"{lead}Do the {phase['name']} work, then `{verb}`.")
    if problem:
        cause = "" if problem.verb == "step" or facts.code is None else f"{problem.cause} "
        return _agent(problem.verb, lead + cause + problem.remedy)
    if has_artifact(phase):
        path = task.state["artifacts"].get(phase["name"], "the file that `resume` lays out")
        drafted = any(event["event"] == f"{phase['name']} drafted" for event in task.state["history"])
        return _agent("submit", f"{lead}{'Revise' if drafted else 'Fill in'} {path}, then `submit`.")
    return _agent("submit", f"{lead}Every requirement is met. When the work is finished, `submit`.")


def _is_untracked_work(phase: Phase) -> bool:
    """Does no requirement or artifact tell whether this phase's work has been done?"""
    return not has_artifact(phase) and {"steps", "failing_check"}.isdisjoint(phase["requires"])


def _has_begun(code: Code | None) -> bool:
    return code is not None and len(code.changes.files) > len(code.changes.approved)


def _ask(task: Task, gate: Phase, client: str | None) -> str:
    ways = people.ways_to_approve(client, task.id)
    return f"Stop: a person decides on {gate['name']}. {ways}" if client else ways


def _agent(verb: str, text: str) -> Next:
    return {"actor": "agent", "verb": verb, "text": text}
