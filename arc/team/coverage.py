"""The files of a branch that the finished tasks do not account for, each with its cause."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from arc.changes.fork import Claims
from arc.changes.git import SUBMODULE
from arc.changes.tree import counts
from arc.changes.work import USUAL_BASES, first_known
from arc.gate.summary import Failure
from arc.rules.errors import ArcError, FailureCode
from arc.rules.scope import Scope, is_reserved
from arc.rules.shapes import Change
from arc.rules.task import Task
from arc.rules.text import some
from arc.store import tasks
from arc.store.state import state_path
from arc.team import signing
from arc.team.branch import Branch, owner_of, restoring, typed


def finishing(task: Task) -> str:
    return f"Finish it: {typed('arc', 'resume', task.id)}. Then commit its files, and check again."


def reopening(task: Task) -> str:
    again = typed("arc", "reopen", task.phase["name"], "--task", task.id)
    return f"Run {again}. Finish the task, and commit its files."


def have_approved(branch: Branch, finished: Sequence[Task], paths: Collection[str]) -> str:
    """One task covers all of them: a follow-up if there is a task to amend, or else one with a plan."""
    # The follow-up amends the task whose scope has most of the files; of equals, the latest.
    candidates = [task for task in finished if _can_be_amended(branch, task)]
    if not candidates:
        start = typed("arc", "new", "Changes on this branch", "--workflow", "do", "--base", branch.name)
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
    return f"Run {typed(*words)}. Verify it, submit it, have it approved, and commit its files."


def starting_over(branch: Branch, unsound: Collection[str], finished: Sequence[Task]) -> str:
    """For tasks that no approval can mend, with those that build on them."""
    built_on_them = [task.id for task in finished if not task.builds_on.keys().isdisjoint(unsound)]
    ids = {*unsound, *built_on_them}
    paths = [path for id in sorted(ids) for path in branch.task_files[id]]
    # A follow-up is made again as one. Other work needs a plan of its own.
    only_follow_ups = ids <= {task.id for task in finished if task.amends}
    sound = [task for task in finished if task.id not in ids and only_follow_ups]
    way_on = have_approved(branch, sound, [])
    return f"Take the record off the branch, which leaves the code: {restoring(branch.fork.commit, paths)}. {way_on}"


def _can_be_amended(branch: Branch, task: Task) -> bool:
    return signing.has_one_approver(branch.settings, [task, *signing.amended_by(branch.head, task)])


def _in_scope(task: Task, paths: Collection[str]) -> int:
    return sum(map(Scope(["steps", "docs"], task.plan, task.rules).allows, paths))


class Coverage:
    """`others` are the open and the dropped tasks. `start_over` is the hint while a task's record is unsound."""

    def __init__(
        self,
        branch: Branch,
        needs_approval: Callable[[str], bool],
        finished: Sequence[Task],
        others: Sequence[Task],
        start_over: str | None,
    ) -> None:
        self._branch, self._finished, self._others = branch, finished, others
        self._start_over = start_over
        self._claims = Claims(finished)
        fork, head = branch.fork, branch.head
        left = self._claims.unexplained(branch.tree, fork.commit, fork.contents, head.contents)
        self._left = {path: change for path, change in left.items() if needs_approval(path)}
        self._open = {path: task for path in self._left if (task := self._open_task_of(path))}

    @property
    def at_work(self) -> set[str]:
        """The open tasks that have changed code."""
        return {task.id for task in self._open.values()}

    def failures(self) -> Iterator[Failure]:
        for path, change in self._left.items():
            code, message, hint = self._explain(path, change) if counts(path) else self._uncoverable(path)
            yield {"code": code, "message": message, "hint": hint}

    def _open_task_of(self, path: str) -> Task | None:
        for task in self._others if counts(path) else []:
            # A plan that is only approved does not take the blame for an edit of a finished task's file.
            has_begun = task.last_known or task.done_steps or task.base is not None
            if not task.dropped and (has_begun or not self._claims.on(path)) and _is_part_of(task, path):
                return task
        return None

    def _explain(self, path: str, change: Change) -> tuple[FailureCode, str, str]:
        if task := self._open.get(path):
            message = f"{path} was changed for task {task.id}, which is still in {task.phase['name']}."
            return "task_open", message, self._commit_records if self._uncommitted else finishing(task)
        if folder := next((f for f in self._unread_submodules if f"{path}/".startswith(f"{f}/")), None):
            fetch = typed("git", "submodule", "update", "--init", "--no-recommend-shallow", "--", folder)
            hint = f"Check it out with its history: {fetch}. In CI, check out submodules, with fetch-depth 0."
            return "change_differs", f"{path} cannot be checked without the submodule {folder}.", hint
        claims = self._claims.on(path)
        if not claims:
            return self._without_claim(path)

        ids, hint = some([claim.task.id for claim in claims]), self._way_on
        if self._branch.tree.files.get(path) == claims[-1].change["after"] != change["after"]:
            hint = f"The work tree has it as approved. Run {self._way_to_stage} and commit."
        if change["before"] == change["after"]:
            return "change_missing", f"{path} lacks the change that was approved in task {ids}.", hint
        return "change_differs", f"The change to {path} is not the one that was approved in task {ids}.", hint

    def _without_claim(self, path: str) -> tuple[FailureCode, str, str]:
        for task in self._others:
            if task.dropped and _is_part_of(task, path):
                message = f"{path} was changed for task {task.id}, which was dropped."
                return "task_dropped", message, self._way_on
        if is_reserved(path) and not self._uncommitted:
            return (
                "no_task",
                f"{path} changed with no task. Arc's settings need an approval too.",
                self._way_on,
            )
        return "no_task", f"{path} changed with no task.", self._way_on

    def _uncoverable(self, path: str) -> tuple[FailureCode, str, str]:
        if self._lacks_its_state(path):
            return "no_task", f"{path} is committed without its task's state.", self._commit_records
        if "/.arc/" in path:
            folder = path.partition("/.arc/")[0]
            own_check = typed("arc", "-C", folder, "check")
            hint = f"Check that project with {own_check}, and list its folder under `exempt` on the base."
            return "no_task", f"{path} belongs to another project, which has its own .arc/.", hint
        paths = [
            p for p in self._left if not counts(p) and not self._lacks_its_state(p) and "/.arc/" not in p
        ]
        kind = "Only Arc writes there" if is_reserved(path) else "It is generated, and belongs in .gitignore"
        message = f"{path} changed, and no task can cover such a file. {kind}."
        return "no_task", message, f"Run {restoring(self._branch.fork.commit, paths)} and commit."

    def _lacks_its_state(self, path: str) -> bool:
        owner = owner_of(path)
        if owner is None or state_path(owner) in self._branch.head.contents:
            return False
        return bool(self._ignore_rule) or owner in self._branch.checkout.task_ids()

    @cached_property
    def _way_on(self) -> str:
        if self._start_over:
            return self._start_over
        # In CI, a task that git ignores has left no trace.
        may_be_ignored = self._ignore_rule and not self._branch.checkout.task_ids()
        if self._uncommitted or may_be_ignored:
            return self._commit_records
        if self._open:  # its gate may well take these files too
            return finishing(next(iter(self._open.values())))
        return have_approved(self._branch, self._finished, list(filter(counts, self._left)))

    @cached_property
    def _ignore_rule(self) -> str | None:
        return self._branch.ignore_rule(state_path("task"))

    @property
    def _commit_records(self) -> str:
        if rule := self._ignore_rule:
            add = typed("git", "add", "--force", ".arc/states", ".arc/plans", ".arc/reports")
            return f"Git ignores the tasks' files ({rule}). Where the task was done, run {add} and commit."
        return f"The task's files are not all committed. Run {typed('git', 'add', '.arc')} and commit."

    @cached_property
    def _unread_submodules(self) -> list[str]:
        """Those that a task changed, and whose commits this checkout lacks."""
        sides = ((path, side) for path, c in self._left.items() for side in (c["before"], c["after"]))
        gitlinks = {path for path, side in sides if side and side.startswith(SUBMODULE)}
        claimed = [path for task in self._finished for path in task.accepted]
        return [folder for folder in gitlinks if any(path.startswith(f"{folder}/") for path in claimed)]

    @property
    def _way_to_stage(self) -> str:
        """A plain `git add` does nothing for a file in a submodule, or one that the index is told to pass over."""
        tree, commands, outer = self._branch.tree, [], list(self._to_add)
        for folder in tree.parts:
            if inside := [p.removeprefix(f"{folder}/") for p in outer if p.startswith(f"{folder}/")]:
                commands += [
                    ("git", "-C", folder, "add", "--", *inside),
                    ("git", "-C", folder, "commit", "--allow-empty", "-m", "Approved work"),
                ]
                outer = [*(p for p in outer if not p.startswith(f"{folder}/")), folder]
        flags = tree.git.text("ls-files", "-v", "-z", "--", *outer).split("\0") if tree.git else []
        if hidden := [entry[2:] for entry in flags if entry[:1] in ("h", "s", "S")]:
            commands += [
                ("git", "update-index", flag, "--", *hidden)
                for flag in ("--no-assume-unchanged", "--no-skip-worktree")
            ]
        return ", ".join(typed(*words) for words in (*commands, ("git", "add", "--", *outer)))

    @cached_property
    def _to_add(self) -> list[str]:
        files = self._branch.tree.files
        claimed = {path: claims[-1].change for path in self._left if (claims := self._claims.on(path))}
        return [p for p, c in claimed.items() if files.get(p) == c["after"] != self._left[p]["after"]]

    @cached_property
    def _uncommitted(self) -> list[Task]:
        """The tasks that answer for one of the changes, and that only the work tree has as finished."""
        branch, found = self._branch, []
        known = {task.id for task in self._finished}
        for id in branch.checkout.task_ids():
            path = state_path(id)
            if id in known or (path in branch.head.contents and not branch.tree.is_dirty(path)):
                continue
            with suppress(ArcError):
                task = tasks.named(branch.checkout, id)
                if task.closed and not task.dropped and not self._left.keys().isdisjoint(task.accepted):
                    found.append(task)
        return [task for task in found if not branch.finished_before(task.id)]


def _is_part_of(task: Task, path: str) -> bool:
    writes = [word for phase in task.phases.values() for word in phase["writes"]]
    covers_the_branch = task.base is not None and not task.dropped
    return covers_the_branch or path in task.last_known or Scope(writes, task.plan, task.rules).allows(path)
