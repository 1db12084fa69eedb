"""What `arc check` asks of a task that came from somewhere else, where anything could have been written."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from arc.changes.fork import Claims
from arc.formats.layout import meaning
from arc.gate.summary import Failure
from arc.rules import digest, limits
from arc.rules.errors import ArcError, FailureCode
from arc.rules.scope import Scope
from arc.rules.shapes import PLAN, Approval, Change, Rules, Workflow
from arc.rules.task import Task, has_artifact
from arc.rules.text import some
from arc.store import tasks
from arc.store.settings import load_config, load_workflow, workflow_names
from arc.store.state import is_task_id, state_path
from arc.team import signing
from arc.team.branch import Branch, CommitFiles, restoring, typed
from arc.team.follow_up import workflow_after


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


def read_whole(branch: Branch, task_id: str) -> Task | Flaw:
    """The task as HEAD has it, unless it cannot be read or has lost part of its history."""
    try:
        task = tasks.read(branch.head, task_id)
        if task is None:
            return Flaw(
                "history_rewritten",
                f"{state_path(task_id)} was deleted. A task's record stays, also after a revert.",
            )
        for event in task.events:
            if event["kind"] == "drafted" or event["kind"] == "approved" or event["kind"] == "passed":
                task.files(event)  # it raises if the list was tampered with
    except ArcError as error:
        if error.code == "conflicted_state":
            return Flaw("conflicted_state", error.message)
        if error.code == "newer_state":
            return Flaw("newer_state", error.message)
        return Flaw("too_large" if error.code == "too_large" else "damaged_state", error.message)
    if unnamed := [
        n for n, a in task.approvals.items() if a.get("artifact") and n not in task.state["artifacts"]
    ]:
        return Flaw("damaged_state", f"{state_path(task_id)} does not name the file of {unnamed[0]}.")
    if flaw := broken_history(task):
        return flaw
    for commit, earlier in _sound_versions(branch, task_id):
        if lost := lost_events(task, earlier):
            message = (
                f"The history of task {task_id} was rewritten: commit {commit[:8]} had {', '.join(lost[:3])}."
            )
            return Flaw("history_rewritten", message)
    return task


def way_to_mend(branch: Branch, task_id: str, flaw: Flaw) -> str | None:
    """None if no commit has the task whole."""
    if flaw.code == "newer_state":
        return "Upgrade the Arc that runs this check."
    if flaw.code == "conflicted_state":
        return f"Run {typed('arc', 'resolve')}, then {typed('git', 'add', '.arc')} and commit."
    if branch.finished_before(task_id):
        return f"Run {restoring(branch.fork.commit, branch.task_files[task_id])} and commit."
    versions = _sound_versions(branch, task_id)
    for commit, task in versions:
        is_whole = not any(lost_events(task, other) for _, other in versions)
        if is_whole and commit != branch.head.commit:
            gone = [path for path in branch.task_files[task_id] if path not in branch.head.contents]
            paths = sorted({state_path(task_id), *gone})
            return f"Run {restoring(commit, paths)} and commit."
    return None


def changed_artifacts(branch: Branch, task: Task) -> Iterator[Failure]:
    for name, approval in task.approvals.items():
        if approval.get("artifact") == _artifact_digest(branch, task, name):
            continue
        path = task.state["artifacts"][name]
        write = typed("arc", "show", task.id, "--phase", name, "--approved", into=path)
        add = typed("git", "add", "--force", "--", path)
        if path in branch.head.contents:
            message = f"{path} changed after it was approved."
        elif rule := branch.ignore_rule(path):
            message = f"{path} is not committed, because git ignores it ({rule})."
        else:
            message = f"{path} is not committed."
        hint = f"Put it back as approved: {write}, then {add} and commit."
        yield {"code": "artifact_changed", "message": message, "hint": hint}


def is_only_laid_out_anew(branch: Branch, path: str) -> bool:
    """As when a formatter has gone over the record page of an older task."""
    with suppress(ArcError):
        old, new = (files.read_text(path, limits.ARTIFACT_BYTES) for files in (branch.fork, branch.head))
        return old is not None and new is not None and meaning(old) == meaning(new)
    return False


def _artifact_digest(branch: Branch, task: Task, phase: str) -> str | None:
    with suppress(ArcError):  # one that is too large is not the approved one
        content = branch.head.read(task.state["artifacts"].get(phase, ""), limits.ARTIFACT_BYTES)
        return None if content is None else tasks.artifact_digest(task, phase, content)
    return None


def _sound_versions(branch: Branch, task_id: str) -> list[tuple[str, Task]]:
    return [(commit, task) for commit, task in branch.versions(task_id) if not broken_history(task)]


_OF_SIGNATURES: tuple[FailureCode, ...] = ("unsigned", "bad_signature", "wrong_approver", "own_approval")


def judge(branch: Branch, task: Task) -> tuple[dict[str, str], list[Flaw]]:
    """Who signed each approval, by its id; and all that is wrong."""
    settings, signers = branch.settings, {}
    built_on = _built_on(branch, task)
    flaws = [*beyond_the_plan(task), *unsound_follow_up(task, built_on)]
    flaws += [*_revived(branch, task, built_on.values()), *_loosened(branch, task)]
    amended = signing.amended_by(branch.head, task)
    # Those no longer in force too: a later gate showed only what had changed since them.
    for approval in (approval for approval in task.chain if approval["kind"] == "approved"):
        if approval["channel"] == "script" and not settings["script_approvals"]:
            message = (
                f"A script approved {approval['phase']} of task {task.id}, which the base does not allow."
            )
            flaws.append(Flaw("script_approvals_off", message))
        if settings["mode"] != "team":
            continue
        if "through" in approval and not settings["approve_through"]:
            message = (
                f"Task {task.id} was approved with --through, and the base lacks `approve_through: true`."
            )
            flaws.append(Flaw("approve_through_off", message))
        try:
            signers[approval["id"]] = signing.signer(branch.base, settings, task, approval, amended)
        except ArcError as error:
            code = next((code for code in _OF_SIGNATURES if code == error.code), None)
            if code is None:  # it cannot be told, as without ssh-keygen
                raise
            flaws.append(Flaw(code, str(error)))
    return signers, flaws


def _built_on(branch: Branch, task: Task) -> dict[str, Task]:
    found = {}
    for id in filter(is_task_id, task.builds_on):
        with suppress(ArcError):
            if earlier := tasks.read(branch.head, id):
                found[id] = earlier
    return found


def _revived(branch: Branch, task: Task, built_on: Iterable[Task]) -> Iterator[Flaw]:
    """A follow-up's gate does not show the work that it builds on. If that is merged, the base must still have it."""
    fork = branch.fork
    if merged := [earlier for earlier in built_on if branch.finished_before(earlier.id)]:
        undone = Claims(merged).unexplained(branch.tree, fork.commit, fork.contents, fork.contents)
        if paths := [path for path in undone if path in task.accepted]:
            message = f"Task {task.id} builds on merged work that the base has since changed: {some(paths)}."
            yield Flaw("bad_follow_up", message)


def _loosened(branch: Branch, task: Task) -> Iterator[Flaw]:
    """A task in flight keeps its rules, so those that the base had when it began will do."""
    if task.amends and all(a["kind"] == "passed" for a in task.chain if a["phase"] == PLAN):
        return  # its rules are those of the task that it amends
    problems = []
    for files in branch.bases_during(task):
        with suppress(ArcError):
            if not (problem := _looser_than(files, task)):
                return
            problems.append(problem)
    if problems:
        yield Flaw("loosened_rules", problems[0])
    else:
        message = f"The workflow of task {task.id} cannot be read on {branch.name}. It may be mended there."
        yield Flaw("invalid_workflow", message)


def _looser_than(files: CommitFiles, task: Task) -> str | None:
    name, lacking = task.state["workflow"], []
    if not task.amends:
        if name not in workflow_names(files):
            return f"Task {task.id} uses the workflow `{name}`, which must first be merged into the base."
        lacking = lacks_of_workflow(task, load_workflow(files, name))
    lacking += lacks_of_rules(task, load_config(files, remember=False))
    return f"Task {task.id} ran without {some(lacking)}, unlike the base's rules." if lacking else None
