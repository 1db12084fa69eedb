"""What `arc check` asks of a task that came from somewhere else, where anything could have been written."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, cast, get_args

from arc.changes.fork import Claims
from arc.rules import digest, limits
from arc.rules.errors import ArcError, FailureCode
from arc.rules.scope import Scope
from arc.rules.shapes import DONE, PLAN, Change, Rules, Workflow
from arc.rules.task import Task, has_artifact
from arc.rules.text import some
from arc.store import tasks
from arc.store.settings import load_config, load_workflow, workflow_names
from arc.store.state import is_task_id, state_path
from arc.team import Branch, CommitFiles, signing
from arc.team.follow_up import workflow_after


class Flaw(NamedTuple):
    code: FailureCode
    message: str
    about: tuple[str, ...] = ()
    """What the hint must name."""


def read_whole(branch: Branch, id: str) -> Task | Flaw:
    """The task as HEAD has it, unless it cannot be read or has lost part of its history."""
    try:
        if (task := tasks.read(branch.head, id)) is None:
            return Flaw("history_rewritten", f"{state_path(id)} was deleted. It stays, also after a revert.")
        for event in task.events:
            if event["kind"] == "drafted" or event["kind"] == "approved" or event["kind"] == "passed":
                task.files(event)  # it raises if the list was tampered with
    except ArcError as error:
        return Flaw(_code_of(error) or "damaged_state", error.message)
    if any(a.get("artifact") and name not in task.state["artifacts"] for name, a in task.approvals.items()):
        return Flaw("damaged_state", f"{state_path(id)} does not name the file of each approved phase.")
    if not _is_linked(task):
        return Flaw("history_rewritten", f"The history of task {id} was rewritten.")
    for commit, earlier in branch.versions(id):
        if lost := _lost_events(task, earlier):
            return Flaw("history_rewritten", f"Task {id} has lost {some(lost, 3)}, which {commit[:8]} had.")
    return task


def whole_in(branch: Branch, id: str) -> str | None:
    """An earlier commit in which the task lacks none of its history."""
    if branch.finished_before(id):
        return branch.fork.commit
    versions = dict(branch.versions(id))
    for commit, task in versions.items():
        has_all = not any(_lost_events(task, other) for other in versions.values())
        if has_all and _is_linked(task) and commit != branch.head.commit:
            return commit
    return None


def _is_linked(task: Task) -> bool:
    known: set[str] = set()
    has_links = False
    for event in task.events:
        has_links = has_links or "phase" in event  # the first format's events have none
        if has_links and event.get("after") not in (known or {""}):
            return False
        known.add(digest.of_event(event))
    return True


def _lost_events(task: Task, earlier: Task) -> list[str]:
    present = set(map(digest.of_event, task.events))
    events = earlier.events if _is_linked(earlier) else []
    return [f"`{event['event']}`" for event in events if digest.of_event(event) not in present]


def unsupported(task: Task) -> Flaw | None:
    """Does the task claim to be further than its approvals take it?"""
    phase, claimed = task.phase["name"], task.state["phase"]
    for event in [] if task.closed else reversed(task.events):
        if event["kind"] == "reopened" or event in task.chain:
            break
        if event["kind"] == "passed" and (event["phase"], event["previous"]) == (phase, task.previous):
            cause = "over a concern that no person saw" if task.is_granted(phase) else "beyond any grant"
            return Flaw("beyond_grant", f"Task {task.id} passed its {phase} gate {cause}.", (task.id, phase))
    if claimed != phase and not task.dropped:
        message = f"Task {task.id} claims the phase `{claimed}`, but its approvals lead to `{phase}`."
        return Flaw("unsupported_phase", message, (task.id, phase))
    return None


def own_artifacts(task: Task) -> list[str]:
    """Nobody signs the list of artifacts, so it vouches only for a phase's file under the task's own name."""
    paths = [task.state["artifacts"].get(name, "") for name, p in task.phases.items() if has_artifact(p)]
    return [path for path in paths if path.rpartition("/")[2].startswith(f"{task.id}-")]


def changed_artifacts(branch: Branch, task: Task) -> Iterator[Flaw]:
    for name, approval in task.approvals.items():
        path, found = task.state["artifacts"].get(name, ""), None
        with suppress(ArcError):  # one that is too large is not the approved one
            if content := branch.head.read(path, limits.ARTIFACT_BYTES):
                found = tasks.artifact_digest(task, name, content)
        if approval.get("artifact") not in (None, found):
            message = f"{path} is not committed as it was approved.{branch.ignoring(path)}"
            yield Flaw("artifact_changed", message, (task.id, name, path))


def judge(branch: Branch, task: Task, signers: dict[str, str]) -> Iterator[Flaw]:
    """All that is wrong with a finished task. `signers` gets who signed each approval, by its id."""
    yield from (*_beyond_the_plan(task), *_loosened(branch, task))
    yield from (Flaw("bad_follow_up", f"Task {task.id} {cause}.") for cause in _badly_built(branch, task))
    settings, amended = branch.settings, signing.amended_by(branch.head, task)
    first = task.chain[0]
    if (
        first["kind"] == "passed"
        and first in map(task.granter, task.chain)
        and not _is_granted(branch, amended)
    ):
        yield Flaw(
            "beyond_grant", f"Task {task.id} passed unseen, and follows up no open grant through done."
        )
    # Those no longer in force too: a later gate showed only what had changed since them.
    for approval in (approval for approval in task.chain if approval["kind"] == "approved"):
        refused = f"The base does not allow how {approval['phase']} of task {task.id} was approved"
        if approval["channel"] == "script" and not settings["script_approvals"]:
            yield Flaw("script_approvals_off", f"{refused}: by a script.")
        if settings["mode"] != "team":
            continue
        if "through" in approval and not settings["approve_through"]:
            yield Flaw("approve_through_off", f"{refused}: --through needs `approve_through: true`.")
        try:
            signers[approval["id"]] = signing.signer(branch.base, settings, task, approval, amended)
        except ArcError as error:
            if not (code := _code_of(error)):  # it cannot be told, as without ssh-keygen
                raise
            yield Flaw(code, str(error))


def _is_granted(branch: Branch, amended: list[Task]) -> bool:
    """A person's `--through done` covers the follow-ups to a task, and theirs, until it is merged."""
    for task in amended:
        if not task.grant or task.grant["through"] != DONE or branch.finished_before(task.id):
            break
        if task.grant["kind"] == "approved":
            return True
    return False


def _code_of(error: ArcError) -> FailureCode | None:
    return cast(FailureCode, error.code) if error.code in get_args(FailureCode) else None


def _beyond_the_plan(task: Task) -> Iterator[Flaw]:
    """No person stands behind a phase with no gate, so it may add only what the plan allowed it."""
    plan, rules, unplanned = None, None, []
    seen: dict[str, list[Change]] = {}
    for i, approval in enumerate(task.chain):
        plan, rules = (approval["plan"], approval["rules"]) if approval["phase"] == PLAN else (plan, rules)
        # Before a later gate it may also hold work of other phases, from before the task went back.
        any_phase = "grant" in approval or any(later["kind"] == "approved" for later in task.chain[i:])
        scopes = [Scope.of(p, plan, rules) for p in task.phases.values() if any_phase or not p["gate"]]
        for path, change in task.files(approval).items():
            if approval["kind"] == "approved":
                seen.setdefault(path, []).append(change)
            elif change not in seen.get(path, ()) and not any(scope.allows(path) for scope in scopes):
                unplanned.append(path)
    if unplanned:
        yield Flaw("out_of_scope", f"Task {task.id} claims {some(unplanned)}, unseen and beyond its plan.")


def _badly_built(branch: Branch, task: Task) -> Iterator[str]:
    built_on = {}
    for id, approval in task.builds_on.items():
        with suppress(ArcError):
            if is_task_id(id) and (earlier := tasks.read(branch.head, id)) and earlier.is_done_by(approval):
                built_on[id] = earlier
    if missing := {*task.builds_on, *filter(None, [task.amends])} - built_on.keys():
        yield f"builds on task {some(sorted(missing))}, which this branch does not have as done"
    elif task.amends:
        amended, first = built_on[task.amends], task.chain[0]
        inherited = (first.get("plan"), first.get("rules"))
        if first["kind"] == "passed" and inherited != (amended.plan, amended.rules):
            yield f"inherited a plan or rules that are not those of task {amended.id}"
        if lacking := lacks_of_workflow(task, workflow_after(amended)):
            yield f"ran without {some(lacking)}, unlike a follow-up"
    # Its gate did not show the work that it builds on. If that is merged, the base must still have it.
    if merged := [earlier for id, earlier in built_on.items() if branch.finished_before(id)]:
        fork = branch.fork
        undone = Claims(merged).unexplained(branch.tree, fork.commit, fork.contents, fork.contents)
        if paths := [path for path in undone if path in task.accepted]:
            yield f"builds on merged work that the base has since changed: {some(paths)}"


def _loosened(branch: Branch, task: Task) -> Iterator[Flaw]:
    """A task in flight keeps its rules, so those that the base had when it began will do."""
    if task.amends and all(a["kind"] == "passed" for a in task.chain if a["phase"] == PLAN):
        return  # its rules are those of the task that it amends
    flaws = []
    for files in branch.bases_during(task):
        with suppress(ArcError):
            if not (lacking := _lacks_of(task, files)):
                return
            flaws.append(Flaw("loosened_rules", f"Task {task.id} ran without {some(lacking)}."))
    unread = f"The workflow of task {task.id} cannot be read on {branch.name}. It may be mended there."
    yield flaws[0] if flaws else Flaw("invalid_workflow", unread)


def _lacks_of(task: Task, base: CommitFiles) -> list[str]:
    name, lacking = task.state["workflow"], _lacks_of_rules(task, load_config(base, remember=False))
    if task.amends:
        return lacking
    if name not in workflow_names(base):
        return [f"its workflow `{name}` being on the base"]
    return lacks_of_workflow(task, load_workflow(base, name)) + lacking


def lacks_of_workflow(task: Task, workflow: Workflow) -> list[str]:
    """What the task's own definition lacks of this one."""
    lacking = []
    for phase in workflow["phases"]:
        own = task.phases.get(phase["name"])
        if own is None or (phase["gate"] and not own["gate"]):
            lacking.append(f"the {phase['name']} {'gate' if own else 'phase'}")
        else:
            writes = [*phase["writes"], *(("tests", "code") if "steps" in phase["writes"] else ())]
            lacking += [f"`{r}` in {own['name']}" for r in phase["requires"] if r not in own["requires"]]
            lacking += [f"the guard on {w} in {own['name']}" for w in own["writes"] if w not in writes]
    known = [phase["name"] for phase in workflow["phases"]]
    lacking += [f"a gate after {n}" for n, own in task.phases.items() if n not in known and not own["gate"]]
    return lacking


def _lacks_of_rules(task: Task, wanted: Rules) -> list[str]:
    own = task.rules or wanted
    lacking = [f"the check `{check}`" for check in wanted["checks"] if check not in own["checks"]]
    lacking += [f"`{f}`" for f in wanted.get("formatters", []) if f not in own.get("formatters", [])]
    wider = [path for path in own["always_in_scope"] if path not in wanted["always_in_scope"]]
    return lacking + [f"the guard on {path}" for path in wider]
