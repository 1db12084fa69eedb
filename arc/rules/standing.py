"""Where a task stands: its status, and what may be written. None of it is stored."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from arc.rules.scope import Scope
from arc.rules.shapes import PLAN, Phase
from arc.rules.task import Task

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
    waits_for: str | None = None
    """The unfinished task behind which this one is queued."""


def standing_of(task: Task, artifacts: Digests, waits_for: str | None = None) -> Standing:
    """As far as the files in .arc/ tell. `requirements.with_work` adds what git knows."""
    phase, paths = task.phase, task.state["artifacts"]
    if task.closed:
        return Standing("dropped" if task.dropped else "done", phase["name"], phase, Scope(), artifacts)

    approved = [name for name in task.phases if name in task.approvals]
    changed = [name for name in approved if task.approvals[name].get("artifact") != artifacts.get(name)]
    gate = task.phases[changed[0]] if changed else phase
    only_artifacts = Scope(artifacts=[paths[name] for name in (*changed, gate["name"]) if name in paths])
    claimed = task.state["phase"]
    if claimed not in task.phases or task.position(claimed) > task.position(phase["name"]):
        return Standing("stale", claimed, gate, only_artifacts, artifacts, waits_for)

    status: Status = "stale" if changed else "working"
    submission = task.submission
    if submission and (submission["phase"], submission.get("artifact")) == (
        gate["name"],
        artifacts.get(gate["name"]),
    ):
        status = "waiting"
    # While an amendment waits, the approved plan stays in force.
    in_force = not changed or (changed == [PLAN] and status == "waiting")
    writable = task.scope if in_force and not (waits_for and task.plan) else only_artifacts
    return Standing(status, phase["name"], gate, writable, artifacts, waits_for)


def judges_code(task: Task, gate: Phase) -> bool:
    """Is the code part of what this gate approves? At the plan's gate, or an amendment's, it is not."""
    return gate is task.phase and gate["name"] != PLAN
