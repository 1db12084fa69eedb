"""What `arc check` asks of a task that came from somewhere else, where anything could have been written."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from arc.model import digest
from arc.model.events import Event
from arc.model.records import PLAN, Change, Config, Workflow
from arc.model.scope import Scope
from arc.model.task import Task, has_artifact
from arc.model.text import some

REDO = "Take the task's files in .arc/ off the branch, and put its changes through a new task."


class Failure(NamedTuple):
    code: str
    message: str
    hint: str


def broken_history(task: Task) -> Iterator[Failure]:
    known: set[str] = set()
    linked = False
    for event in task.events:
        linked = linked or "phase" in event  # the first format's events have no links
        if linked and event.get("after") not in (known or {""}):
            message = f"The history of task {task.id} was rewritten, at or before `{event['event']}`."
            yield Failure("history_rewritten", message, "Restore its state from a commit that has it whole.")
            return
        known.add(digest.of_event(event))


def lost_events(task: Task, earlier: Sequence[Event], commit: str) -> Iterator[Failure]:
    present = set(map(digest.of_event, task.events))
    if lost := [f"`{event['event']}`" for event in earlier if digest.of_event(event) not in present]:
        message = f"The history of task {task.id} was rewritten: commit {commit[:8]} had {some(lost, 3)}."
        yield Failure("history_rewritten", message, "Put those events back, as they are in that commit.")


def unfinished(task: Task) -> Iterator[Failure]:
    phase, claimed = task.phase["name"], task.state["phase"]
    void = [
        e for e in task.events if (e["kind"] == "approved" or e["kind"] == "passed") and e not in task.chain
    ]
    if claimed != phase and not task.dropped:
        message = f"Task {task.id} claims the phase `{claimed}`, but its approvals lead to `{phase}`."
        yield Failure("unsupported_phase", message, REDO if task.closed else f"Run `arc reopen {phase}`.")
    elif not task.closed:
        altered = any(event.get("phase") == phase for event in void)
        cause = f"its approval of {phase} is not valid for it" if altered else f"it is still in {phase}"
        message = f"Task {task.id} is not finished: {cause}."
        yield Failure("task_open", message, f"Finish it (`arc resume {task.id}`) and commit .arc/.")


def changed_artifacts(task: Task, digests: Mapping[str, str | None]) -> Iterator[Failure]:
    for name, approval in task.approvals.items():
        if approval.get("artifact") != digests.get(name):
            path = task.state["artifacts"].get(name, f"The {name} of task {task.id}")
            how = "changed after it was approved" if digests.get(name) else "is not committed"
            hint = f"Commit it as approved: `arc show {task.id} --phase {name} --approved` prints that."
            yield Failure("artifact_changed", f"{path} {how}.", hint)


def own_artifacts(task: Task) -> list[str]:
    """Nobody signs the list of artifacts, so it vouches only for a phase's file under the task's own name."""
    return [
        path
        for name, path in task.state["artifacts"].items()
        if name in task.phases
        and has_artifact(task.phases[name])
        and path.rpartition("/")[2].startswith(f"{task.id}-")
    ]


def beyond_the_plan(task: Task) -> Iterator[Failure]:
    """No person stands behind a phase with no gate, so it may add only what the plan allowed it."""
    plan, rules, unplanned = None, None, []
    seen: dict[str, list[Change]] = {}
    for i, approval in enumerate(task.chain):
        plan, rules = (approval["plan"], approval["rules"]) if approval["phase"] == PLAN else (plan, rules)
        # Before a later gate it may also hold work of other phases, from before the task went back.
        shown_later = any(later["kind"] == "approved" for later in task.chain[i:])
        phases = [
            phase for phase in task.phases.values() if shown_later or "grant" in approval or not phase["gate"]
        ]
        scopes = [Scope.of(phase, plan, rules) for phase in phases]
        for path, change in task.files(approval).items():
            if approval["kind"] == "approved":
                seen.setdefault(path, []).append(change)
            elif change not in seen.get(path, ()) and not any(scope.allows(path) for scope in scopes):
                unplanned.append(path)
    if unplanned:
        message = (
            f"Task {task.id} claims {some(unplanned)}, which no person approved and its plan does not name."
        )
        yield Failure("out_of_scope", message, REDO)


def looser_than(task: Task, config: Config, workflow: Workflow | None) -> Failure | None:
    """Did the task run under weaker rules than these?"""
    name, rules = task.state["workflow"], task.rules
    if workflow is None:
        message = f"Task {task.id} uses the workflow `{name}`, which the base does not have."
        return Failure("loosened_rules", message, "Merge the workflow into the base first.")
    lacking = []
    for phase in workflow["phases"]:
        own = task.phases.get(phase["name"])
        if own is None or (phase["gate"] and not own["gate"]):
            lacking.append(f"the {phase['name']} {'gate' if own else 'phase'}")
        else:
            lacking += [f"`{r}` in {own['name']}" for r in phase["requires"] if r not in own["requires"]]
            lacking += [
                f"the guard on {w} in {own['name']}"
                for w in own["writes"]
                if w not in _with_halves(phase["writes"])
            ]
    known = [phase["name"] for phase in workflow["phases"]]
    lacking += [f"a gate after {n}" for n, own in task.phases.items() if n not in known and not own["gate"]]
    if rules:
        lacking += [f"the check `{check}`" for check in config["checks"] if check not in rules["checks"]]
        wider = [path for path in rules["always_in_scope"] if path not in config["always_in_scope"]]
        lacking += [f"the guard on {path}" for path in wider]
    message = f"Task {task.id} ran without {some(lacking)}, unlike the base's rules."
    return Failure("loosened_rules", message, REDO) if lacking else None


def _with_halves(writes: list[str]) -> list[str]:
    return [*writes, "tests", "code"] if "steps" in writes else writes
