"""Does the base accept how a finished task was approved, and the rules under which it ran?"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from arc.audit import rules
from arc.audit.branch import Branch
from arc.audit.commit_files import Snapshot
from arc.audit.rules import Flaw
from arc.changes.claims import Claims
from arc.gate import signing
from arc.model.codes import FailureCode
from arc.model.errors import ArcError
from arc.model.records import PLAN
from arc.model.task import Task
from arc.model.text import some
from arc.storage import config, tasks, workflows
from arc.storage.store import is_task_id

_OF_SIGNATURES: tuple[FailureCode, ...] = ("unsigned", "bad_signature", "wrong_approver", "own_approval")


def judge(branch: Branch, task: Task) -> tuple[dict[str, str], list[Flaw]]:
    """Who signed each approval, by its id; and all that is wrong."""
    settings, signers = branch.settings, {}
    built_on = _built_on(branch, task)
    flaws = [*rules.beyond_the_plan(task), *rules.unsound_follow_up(task, built_on)]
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


def _looser_than(files: Snapshot, task: Task) -> str | None:
    name, lacking = task.state["workflow"], []
    if not task.amends:
        if name not in workflows.names(files):
            return f"Task {task.id} uses the workflow `{name}`, which must first be merged into the base."
        lacking = rules.lacks_of_workflow(task, workflows.load(files, name))
    lacking += rules.lacks_of_rules(task, config.load(files, remember=False))
    return f"Task {task.id} ran without {some(lacking)}, unlike the base's rules." if lacking else None
