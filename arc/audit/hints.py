"""The way on from each failure. No command here rewrites a commit."""

import shlex
from collections.abc import Collection, Iterable, Sequence

from arc.audit.branch import Branch
from arc.changes.branch_work import USUAL_BASES, first_known
from arc.gate import signing
from arc.model.scope import Scope, is_reserved
from arc.model.task import Task


def command(*words: str, into: str | None = None) -> str:
    redirection = f" > {shlex.quote(into)}" if into else ""
    return f"`{shlex.join(words)}{redirection}`"


def restore(commit: str, paths: Iterable[str]) -> str:
    """It also removes a file that the commit lacks."""
    return command("git", "restore", f"--source={commit[:12]}", "--staged", "--worktree", "--", *paths)


def finish(task: Task) -> str:
    return f"Finish it: {command('arc', 'resume', task.id)}. Then commit its files, and check again."


def reopen(task: Task) -> str:
    again = command("arc", "reopen", task.phase["name"], "--task", task.id)
    return f"Run {again}. Finish the task, and commit its files."


def have_approved(branch: Branch, finished: Sequence[Task], paths: Collection[str]) -> str:
    """One task covers all of them: a follow-up if there is a task to amend, or else one with a plan."""
    # The follow-up amends the task whose scope has most of the files; of equals, the latest.
    candidates = [task for task in finished if _can_be_amended(branch, task)]
    if not candidates:
        start = command("arc", "new", "Changes on this branch", "--workflow", "do", "--base", branch.name)
        if paths and all(map(is_reserved, paths)):
            return (
                f"Run {start}. Its plan may name any file; accept the settings at its last gate, and commit."
            )
        return f"Run {start}, and name the changed files in its plan. Finish it, and commit its files."
    task = max(candidates, key=lambda task: (_in_scope(task, paths), task.chain[-1]["timestamp"]))
    words = ["arc", "new", "Follow-up", "--amends", task.id]
    usual = first_known(branch.git, [*filter(None, [task.base]), *USUAL_BASES])
    if not usual or usual[1] != branch.base.commit:
        words += ["--base", branch.name]
    return f"Run {command(*words)}. Verify it, submit it, have it approved, and commit its files."


def start_over(branch: Branch, unsound: Collection[str], finished: Sequence[Task]) -> str:
    """For tasks that no approval can mend, with those that build on them."""
    built_on_them = [task.id for task in finished if not task.builds_on.keys().isdisjoint(unsound)]
    ids = {*unsound, *built_on_them}
    paths = [path for id in sorted(ids) for path in branch.task_files[id]]
    # A follow-up is made again as one. Other work needs a plan of its own.
    only_follow_ups = ids <= {task.id for task in finished if task.amends}
    sound = [task for task in finished if task.id not in ids and only_follow_ups]
    way_on = have_approved(branch, sound, [])
    return f"Take the record off the branch, which leaves the code: {restore(branch.fork.commit, paths)}. {way_on}"


def _can_be_amended(branch: Branch, task: Task) -> bool:
    return signing.has_one_approver(branch.settings, [task, *signing.amended_by(branch.head, task)])


def _in_scope(task: Task, paths: Collection[str]) -> int:
    return sum(map(Scope(["steps", "docs"], task.plan, task.rules).allows, paths))
