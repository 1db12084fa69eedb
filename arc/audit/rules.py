"""What `arc check` asks of a task that came from somewhere else, where anything could have been written."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from arc.model import digest
from arc.model.codes import FailureCode
from arc.model.events import Approval
from arc.model.follow_up import workflow_after
from arc.model.records import PLAN, Change, Rules, Workflow
from arc.model.scope import Scope
from arc.model.task import Task, has_artifact
from arc.model.text import some


class Flaw(NamedTuple):
    code: FailureCode
    message: str


def broken_history(task: Task) -> Flaw | None:
    known: set[str] = set()
    linked = False
    for event in task.events:
        linked = linked or "phase" in event  # the first format's events have no links
        if linked and event.get("after") not in (known or {""}):
            message = f"The history of task {task.id} was rewritten, at or before `{event['event']}`."
            return Flaw("history_rewritten", message)
        known.add(digest.of_event(event))
    return None


def lost_events(task: Task, earlier: Task) -> list[str]:
    present = set(map(digest.of_event, task.events))
    return [f"`{event['event']}`" for event in earlier.events if digest.of_event(event) not in present]


def unsupported(task: Task) -> Flaw | None:
    """Does the task claim to be further than its approvals take it?"""
    phase, claimed = task.phase["name"], task.state["phase"]
    if task.dropped:
        return None
    if not task.closed and (passed := _void_passing(task)):
        if task.is_granted(phase):
            cause = "a concern had come up that no person saw"
        elif task.grant and "grant" in passed:
            cause = f"the grant reaches only to {task.grant['through']}"
        else:
            cause = "no grant was in force"
        return Flaw(
            "beyond_grant", f"The {phase} gate of task {task.id} passed with nobody looking, though {cause}."
        )
    if claimed != phase:
        message = f"Task {task.id} claims the phase `{claimed}`, but its approvals lead to `{phase}`."
        return Flaw("unsupported_phase", message)
    return None


def _void_passing(task: Task) -> Approval | None:
    """One that the replay refused at the present gate, and that no later `reopen` has left behind."""
    for event in reversed(task.events):
        if event["kind"] == "reopened" or event in task.chain:
            break
        if event["kind"] == "passed" and (event["phase"], event["previous"]) == (
            task.phase["name"],
            task.previous,
        ):
            return event
    return None


def unsound_follow_up(task: Task, earlier: Mapping[str, Task]) -> Iterator[Flaw]:
    """`earlier` has those of the tasks that it builds on which the branch has."""
    for id, approval in task.builds_on.items():
        if id not in earlier or not earlier[id].is_done_by(approval):
            yield Flaw(
                "bad_follow_up",
                f"Task {task.id} builds on task {id}, which this branch does not have as done.",
            )
    if task.amends is None:
        return
    if task.amends not in task.builds_on:
        yield Flaw("bad_follow_up", f"Task {task.id} amends task {task.amends}, which was not done.")
    elif amended := earlier.get(task.amends):
        first = task.chain[0]
        inherited = (first.get("plan"), first.get("rules"))
        if first["kind"] == "passed" and inherited != (amended.plan, amended.rules):
            message = (
                f"The plan or the rules that task {task.id} inherited are not those of task {amended.id}."
            )
            yield Flaw("bad_follow_up", message)
        if lacking := lacks_of_workflow(task, workflow_after(amended)):
            yield Flaw("bad_follow_up", f"Task {task.id} ran without {some(lacking)}, unlike a follow-up.")


def own_artifacts(task: Task) -> list[str]:
    """Nobody signs the list of artifacts, so it vouches only for a phase's file under the task's own name."""
    return [
        path
        for name, path in task.state["artifacts"].items()
        if name in task.phases
        and has_artifact(task.phases[name])
        and path.rpartition("/")[2].startswith(f"{task.id}-")
    ]


def beyond_the_plan(task: Task) -> Iterator[Flaw]:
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
        yield Flaw("out_of_scope", message)


def lacks_of_workflow(task: Task, workflow: Workflow) -> list[str]:
    """What the task's own definition lacks of this one."""
    lacking = []
    for phase in workflow["phases"]:
        own = task.phases.get(phase["name"])
        if own is None or (phase["gate"] and not own["gate"]):
            lacking.append(f"the {phase['name']} {'gate' if own else 'phase'}")
        else:
            wider = [word for word in own["writes"] if word not in _with_halves(phase["writes"])]
            lacking += [f"`{r}` in {own['name']}" for r in phase["requires"] if r not in own["requires"]]
            lacking += [f"the guard on {word} in {own['name']}" for word in wider]
    known = [phase["name"] for phase in workflow["phases"]]
    lacking += [f"a gate after {n}" for n, own in task.phases.items() if n not in known and not own["gate"]]
    return lacking


def lacks_of_rules(task: Task, wanted: Rules) -> list[str]:
    own = task.rules or wanted
    lacking = [f"the check `{check}`" for check in wanted["checks"] if check not in own["checks"]]
    lacking += [
        f"the formatter `{f}`" for f in wanted.get("formatters", []) if f not in own.get("formatters", [])
    ]
    wider = [path for path in own["always_in_scope"] if path not in wanted["always_in_scope"]]
    return lacking + [f"the guard on {path}" for path in wider]


def _with_halves(writes: list[str]) -> list[str]:
    return [*writes, "tests", "code"] if "steps" in writes else writes
