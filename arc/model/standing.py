"""Where a task stands: its status, and what may be written. None of it is stored."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from arc.model import digest
from arc.model.records import PLAN, Phase, Rules
from arc.model.requirements import Code, unmet
from arc.model.scope import Scope
from arc.model.task import Task

Status = Literal["working", "waiting", "stale", "done", "dropped"]


Digests = Mapping[str, str | None]
"""The digest of each phase's artifact as it is on disk."""


class Standing(NamedTuple):
    status: Status
    phase: str
    gate: Phase
    """The phase whose gate comes next: an earlier one, while its approved artifact differs."""
    writable: Scope
    artifacts: Digests


def standing_of(task: Task, artifacts: Digests, code: Code | None = None) -> Standing:
    """`code` is None where asking git would cost too much. That never changes what may be written."""
    phase, paths = task.phase, task.state["artifacts"]
    if task.closed:
        return Standing("dropped" if task.dropped else "done", phase["name"], phase, Scope(), artifacts)

    approved = [name for name in task.phases if name in task.approvals]
    changed = [name for name in approved if task.approvals[name].get("artifact") != artifacts.get(name)]
    gate = task.phases[changed[0]] if changed else phase
    only_artifacts = Scope(artifacts=[paths[name] for name in (*changed, gate["name"]) if name in paths])
    claimed = task.state["phase"]
    if claimed not in task.phases or task.position(claimed) > task.position(phase["name"]):
        return Standing("stale", claimed, gate, only_artifacts, artifacts)

    writable = only_artifacts if changed else task.scope
    if _is_as_submitted(task, gate, artifacts, code):
        return Standing("waiting", phase["name"], gate, writable, artifacts)
    return Standing("stale" if changed else "working", phase["name"], gate, writable, artifacts)


def judges_code(task: Task, gate: Phase) -> bool:
    """Is the code part of what this gate approves? At the plan's gate, or an amendment's, it is not."""
    return gate is task.phase and gate["name"] != PLAN


def gate_digest(task: Task, gate: Phase, artifacts: Digests, code: Code, rules: Rules) -> str:
    """The name of all that a person decides on at this gate."""
    changes = code.changes
    shown = changes.files if judges_code(task, gate) else changes.out_of_scope
    return digest.of_data(
        {
            "task": [task.id, task.workflow_digest, gate["name"], task.previous, rules],
            "artifact": artifacts.get(gate["name"]),
            "files": {path: changes.files[path]["after"] for path in shown if path in changes.files},
            "out_of_scope": changes.out_of_scope,
            "code": code.fingerprint if judges_code(task, gate) else None,
        }
    )


def _is_as_submitted(task: Task, gate: Phase, artifacts: Digests, code: Code | None) -> bool:
    submission = task.submission
    if not submission or submission["phase"] != gate["name"]:
        return False
    if submission.get("artifact") != artifacts.get(gate["name"]):
        return False
    if code is None or not judges_code(task, gate):
        return True
    submitted = {path: change["after"] for path, change in submission.get("files", {}).items()}
    now = {path: change["after"] for path, change in code.changes.files.items()}
    return submitted == now and not unmet(task, gate, code)
