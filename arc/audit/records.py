"""Are a task's state and artifacts committed whole? Where a commit still has them, the hint restores them."""

from collections.abc import Iterator
from contextlib import suppress

from arc.audit import hints, rules
from arc.audit.branch import Branch
from arc.audit.rules import Flaw
from arc.formats.layout import meaning
from arc.model import limits
from arc.model.checked import Failure
from arc.model.errors import ArcError
from arc.model.task import Task
from arc.storage import tasks
from arc.storage.store import state_path


def read(branch: Branch, task_id: str) -> Task | Flaw:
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
    if flaw := rules.broken_history(task):
        return flaw
    for commit, earlier in _sound_versions(branch, task_id):
        if lost := rules.lost_events(task, earlier):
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
        return (
            f"Run {hints.command('arc', 'resolve')}, then {hints.command('git', 'add', '.arc')} and commit."
        )
    if branch.finished_before(task_id):
        return f"Run {hints.restore(branch.fork.commit, branch.task_files[task_id])} and commit."
    versions = _sound_versions(branch, task_id)
    for commit, task in versions:
        is_whole = not any(rules.lost_events(task, other) for _, other in versions)
        if is_whole and commit != branch.head.commit:
            gone = [path for path in branch.task_files[task_id] if path not in branch.head.contents]
            paths = sorted({state_path(task_id), *gone})
            return f"Run {hints.restore(commit, paths)} and commit."
    return None


def changed_artifacts(branch: Branch, task: Task) -> Iterator[Failure]:
    for name, approval in task.approvals.items():
        if approval.get("artifact") == _digest(branch, task, name):
            continue
        path = task.state["artifacts"][name]
        write = hints.command("arc", "show", task.id, "--phase", name, "--approved", into=path)
        add = hints.command("git", "add", "--force", "--", path)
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


def _digest(branch: Branch, task: Task, phase: str) -> str | None:
    with suppress(ArcError):  # one that is too large is not the approved one
        content = branch.head.read(task.state["artifacts"].get(phase, ""), limits.ARTIFACT_BYTES)
        return None if content is None else tasks.artifact_digest(task, phase, content)
    return None


def _sound_versions(branch: Branch, task_id: str) -> list[tuple[str, Task]]:
    return [(commit, task) for commit, task in branch.versions(task_id) if not rules.broken_history(task)]
