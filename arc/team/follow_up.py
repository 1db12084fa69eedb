"""What a task takes over from its branch: the finished tasks' work and, for a follow-up, one task's plan."""

import re
from contextlib import suppress

from arc.changes.fork import History
from arc.changes.git import Git, git_user
from arc.changes.tree import Tree
from arc.changes.work import USUAL_BASES, first_known, fork_from
from arc.history.promises import Promises
from arc.rules import digest, limits
from arc.rules.errors import ArcError
from arc.rules.evidence import approved_checks, evidence_in_history
from arc.rules.shapes import DONE, PLAN, Approval, Initialized, Phase, Promise, Workflow
from arc.rules.task import Task, step_digest
from arc.store import Store, start_path, tasks
from arc.store.editing import stamp
from arc.store.git import head_name
from arc.store.settings import load_config
from arc.store.state import parse_state, state_path
from arc.team import signing

WORKFLOW = "follow-up"
_MOST_BRANCHES = 200


def workflow_after(amended: Task) -> Workflow:
    writes = [word for phase in amended.phases.values() for word in phase["writes"]]
    plan: Phase = {
        "name": PLAN,
        "template": "do.md.j2",  # laid out only by `reopen plan`, for a follow-up that needs a plan of its own
        "sections": ["Changes"],
        "writes": [],
        "requires": [],
        "gate": True,
        "baseline": False,
        "skill": "do",
        "guidance": "",
    }
    work: Phase = {
        **plan,
        "name": WORKFLOW,
        "template": None,
        "sections": [],
        "writes": list(dict.fromkeys(["steps", "docs", *writes])),
        "requires": ["evidence"],
    }
    return {"description": "What has changed since a task was done.", "phases": [plan, work]}


def to_amend(store: Store, name: str) -> Task:
    task = tasks.named(store, name)
    if task.dropped:
        raise ArcError("closed", f"Task {task.id} was dropped.", "Start a new task, without --amends.")
    if not task.closed:
        hint = f"It can still take the change itself: `arc resume {task.id}`."
        raise ArcError("not_done", f"Task {task.id} is not done.", hint)
    if later := Promises(store).retirer_of(task.id):
        message = f"Task {later} retired a criterion of task {task.id}, so its checks no longer all hold."
        raise ArcError("closed", message, f"Follow up that task instead: --amends {later}")
    if not signing.has_one_approver(load_config(store), [task, *signing.amended_by(store, task)]):
        message = f"A follow-up's one gate stands for every gate of task {task.id}, and nobody may approve them all."
        hint = "Start a task with a plan: `arc new TITLE --workflow do --base BRANCH`."
        raise ArcError("wrong_approver", message, hint)
    return task


def note_base(
    store: Store, tree: Tree, beginning: Initialized, base: str | None, amended: Task | None
) -> None:
    """Add to a task's first event from where its changes count, and whose approved work they stand on."""
    if base is not None and not (tree.git and fork_from(tree.git, [base])):
        hint = "Fetch the branch that this one will be merged into, and name it: --base origin/BRANCH"
        raise ArcError("unknown_base", f"HEAD has no commit in common with `{base}` here.", hint)
    if amended and base is None:
        base = _base_of(store, tree, amended)
    finished = _finished_since(store, tree, fork_from(tree.git, [base]) if tree.git and base else None)
    if amended and amended.id not in finished:
        hint = "A follow-up is for work that is not merged yet. Start a new task, without --amends."
        raise ArcError("already_merged", f"Task {amended.id} is already in {base}.", hint)
    beginning["base"], beginning["builds_on"] = base or "", finished
    if amended:
        beginning["amends"] = amended.id


def inherit(store: Store, task: Task, amended: Task) -> None:
    """The plan with its steps done, the waivers, and the last results, which are this task's baseline."""
    source, evidence = amended.approvals[PLAN], evidence_in_history(amended)
    passed: Approval = {
        "kind": "passed",
        **stamp(task, "passed", PLAN),
        "id": "",
        "by": git_user(store.root),
        "channel": "submit",
        "previous": None,
        "workflow": task.workflow_digest,
        "digest": source["digest"],
        "plan": source["plan"],
        "rules": source["rules"],
    }
    # No gate shows these commands before they run, so only those count that were approved in this checkout.
    approved = {check.command for check in approved_checks(amended)}
    inherited = (
        Promises(store).inherited_by(task, {**source["plan"], "retires": []}, source["rules"]).promises
    )
    own = {criterion["check"] for criterion in source["plan"]["criteria"]}
    inherited = [promise for promise in inherited if promise["check"] not in own]
    promises = [p for p in inherited if p["check"] in approved or _began_here(store, p)]
    if promises:
        passed["promises"] = promises
    if left_out := [promise["name"] for promise in inherited if promise not in promises]:
        passed["promises_left_out"] = left_out
    if amended.grant and amended.grant["through"] == DONE and all(p["check"] in approved for p in promises):
        passed["through"], passed["grant"], passed["by"] = DONE, amended.grant["id"], amended.grant["by"]
    if waived := [
        tasks.without_output(one.result) for one in evidence if one.fails and one.waived and one.result
    ]:
        passed["waiver"] = next(a["waiver"] for a in reversed(amended.chain) if "waiver" in a)
        passed["results"] = waived
    passed["id"] = digest.of_approval(task.id, passed)
    task.append(passed)
    steps = {step["id"]: step_digest(step) for step in source["plan"]["steps"]}
    task.append({"kind": "done", **stamp(task, "inherited steps done"), "steps": steps})
    if results := [tasks.without_output(one.result) for one in evidence if one.result]:
        run = stamp(task, "inherited run")
        task.append({"kind": "run", **run, "results": results, "fingerprints": [], "baseline": True})


def _began_here(store: Store, promise: Promise) -> bool:
    """With the command that its own plan had."""
    id = promise["name"].partition(".")[0]
    plan = tasks.named(store, id).plan if "head" in store.read_own(start_path(id)) else None
    return plan is not None and any(criterion["check"] == promise["check"] for criterion in plan["criteria"])


def _base_of(store: Store, tree: Tree, amended: Task) -> str:
    """The branch that the amended work began from. For work on the trunk itself, the commit at which it began."""
    if not (git := tree.git):
        return ""
    began = [amended, *signing.amended_by(store, amended)][-1].heads[:1]
    names = [name for name in (amended.base, *USUAL_BASES) if name and name != head_name(git.top)]
    if (found := first_known(git, names)) and (fork := fork_from(git, [found[0]])):
        nearer = None if amended.base else _nearer_branch(git, fork, amended)
        history = History(tree, amended, store.read_own(start_path(amended.id)))
        # A branch that has some of the task's own commits is a copy of this one, though it lacks the state.
        is_base = nearer and not history.own_behind([fork_from(git, [nearer]) or fork])
        return nearer if nearer and is_base else found[0]
    return "" if began == [None] else fork_from(git, [*filter(None, began), "HEAD"]) or ""


def _nearer_branch(git: Git, fork: str, amended: Task) -> str | None:
    """One from which HEAD parted later than at `fork`, such as a release branch. A copy of this one is none."""
    options = ("--sort=-committerdate", f"--count={_MOST_BRANCHES}", "--format=%(refname)")
    own = re.compile(rf"refs/(heads|remotes/[^/]+)/({re.escape(head_name(git.top))}|HEAD)")

    def containing(commit: str) -> list[str]:
        refs = git.text("for-each-ref", *options, "--contains", commit, "refs/heads", "refs/remotes").split()
        with_task = git.having(refs, state_path(amended.id))
        return [ref for ref in refs if ref not in with_task and not own.fullmatch(ref)]

    refs = containing(fork)
    nearest = git.text("merge-base", "HEAD", *refs) if refs else fork
    if nearest == fork:
        return None
    # A remote's name for it is the one that other clones know.
    return max(containing(nearest), key=lambda ref: ref.startswith("refs/remotes/")).split("/", 2)[2]


def _finished_since(store: Store, tree: Tree, fork: str | None) -> dict[str, str]:
    """Each with the id of its last approval."""
    git, ids = tree.git, store.task_ids()
    if git and git.head and fork:
        at_fork, paths = git.entries(fork), {id: state_path(id) for id in ids}
        ids = [id for id, p in paths.items() if at_fork.get(p, "") != tree.files.get(p) or tree.is_dirty(p)]
    finished = {}
    for id in ids:
        with suppress(ArcError):  # one that cannot be read answers for nothing
            task = tasks.named(store, id)
            earlier = git.file_at(fork, state_path(id), limits.STATE_BYTES) if git and fork else None
            if task.closed and not task.dropped and not (earlier and Task(parse_state(id, earlier)).closed):
                finished[id] = task.chain[-1]["id"]
    return finished
