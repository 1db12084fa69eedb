"""`arc check`: was every change on this branch approved? It reads commits, and runs nothing from them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from arc.audit import coverage
from arc.audit import rules as audit
from arc.audit.commit_files import Snapshot
from arc.audit.rules import Failure
from arc.audit.summary import Checked, TaskSummary, summary_of
from arc.changes.git import Git
from arc.changes.tree import Tree
from arc.gate import report, signing
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.records import Change
from arc.model.scope import matcher
from arc.model.task import Task
from arc.model.text import some
from arc.render import record
from arc.storage import config, tasks, workflows
from arc.storage.store import ATTRIBUTES, INDEX, STATE_SUFFIX, STATES, Store, parse_state, state_path

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_TASK_FILE = re.compile(r"\.arc/(?:plans|reports)/([^-/]+)-[^/]*\.md")


def check(store: Store, base: str | None) -> Checked:
    branch = _Branch(store, base)
    failures: list[Failure] = []
    summaries: list[TaskSummary] = []
    notes: list[str] = []
    own_files, finished, others = {INDEX, ATTRIBUTES, ".arc/.gitignore"}, [], []

    for task_id in branch.touched_tasks():
        own_files.add(state_path(task_id))
        try:
            task = tasks.read(branch.head, task_id)
            if task is None:
                hint = f"Restore it: git restore --source={branch.fork.commit[:8]} .arc"
                raise ArcError("history_rewritten", f"{state_path(task_id)} was deleted.", hint)
            digests = {} if task.dropped else tasks.artifact_digests(branch.head, task)
        except ArcError as error:
            failures.append(Failure(error.code, error.message, error.hint))
            continue
        own_files.update(audit.own_artifacts(task))
        failures += [*branch.rewritten(task), *audit.unfinished(task)]
        failures += [] if task.dropped else audit.changed_artifacts(task, digests)
        if task.dropped:
            notes.append(f"Task {task.id} was dropped, and answers for no change.")
        if task.dropped or not task.closed:
            others.append(task)
        elif not branch.finished_before(task):
            own_files.add(record.path_of(task))
            signers, unsound = branch.approvals_of(task)
            failures += [*unsound, *audit.beyond_the_plan(task), *branch.loosened(task)]
            summaries.append(summary_of(report.from_the_record(branch.head, task), signers))
            finished.append(task)

    is_exempt = matcher(branch.settings["exempt"])

    def needs_approval(path: str) -> bool:
        return path not in own_files and (path.startswith(".arc/") or not is_exempt(path))

    failures += coverage.unexplained(branch.fork, branch.head, needs_approval, finished, others)
    if exempt := [path for path in branch.changes if path not in own_files and not needs_approval(path)]:
        notes.append(f"Exempt by the base's config: {some(exempt)}")
    if uncommitted := Tree(store.root).uncommitted:
        notes.append(f"Not committed, so not checked: {some(uncommitted)}")
    return {
        "base": branch.name,
        "mode": branch.settings["mode"],
        "files": [path for path in branch.changes if needs_approval(path)],
        "tasks": summaries,
        "notes": notes,
        "failures": [{"code": f.code, "message": f.message, "hint": f.hint} for f in failures],
    }


class _Branch:
    """HEAD, the base whose rules apply, and the commit at which they parted."""

    def __init__(self, store: Store, base: str | None) -> None:
        git = Git.find(store.root)
        if not git or not git.head:
            raise ArcError(
                "no_commit", "There is no commit to check.", "Run it in a git repository with one."
            )
        names = _USUAL_BASES if base is None else [base]
        self.name, tip = next(((name, id) for name in names if (id := git.commit(name))), ("", None))
        if not tip:
            hint = "Fetch the branch that this one will be merged into, and name it: --base origin/BRANCH"
            raise ArcError("unknown_base", f"Git knows no commit by the name {some(names)}.", hint)
        if not (fork := git.merge_base(tip, git.head)):
            hint = (
                "If this clone is shallow, run `git fetch --unshallow` (actions/checkout: `fetch-depth: 0`)."
            )
            raise ArcError("no_merge_base", f"HEAD and {self.name} have no commit in common here.", hint)
        self.git = git
        self.head, self.base, self.fork = (Snapshot(git, commit) for commit in (git.head, tip, fork))
        try:
            self.settings = config.load(self.base, remember=False)
        except ArcError as error:
            raise ArcError(error.code, f"On {self.name}: {error.message}", error.hint) from None

    @cached_property
    def changes(self) -> dict[str, Change]:
        return coverage.differences(self.fork, self.head)

    def touched_tasks(self) -> list[str]:
        ids = set()
        for path in self.changes:
            if path.rpartition("/")[0] == STATES and path.endswith(STATE_SUFFIX):
                ids.add(path.rpartition("/")[2].removesuffix(STATE_SUFFIX))
            elif (named := _TASK_FILE.fullmatch(path)) and state_path(named[1]) in self.head.contents:
                ids.add(named[1])
        return sorted(ids)

    def finished_before(self, task: Task) -> bool:
        """Then its approvals are spent: they cannot be used for a second change."""
        with suppress(ArcError):
            return (earlier := tasks.read(self.fork, task.id)) is not None and earlier.closed
        return False

    def rewritten(self, task: Task) -> list[Failure]:
        path, found = state_path(task.id), list(audit.broken_history(task))
        span = ("--full-history", self.head.commit, f"^{self.fork.commit}")
        for commit in [self.fork.commit, *self.git.text("rev-list", *span, "--", path).split()]:
            with suppress(ArcError):  # a damaged version has no events to lose
                if not found and (content := self.git.file_at(commit, path, limits.STATE_BYTES)):
                    found += audit.lost_events(task, Task(parse_state(task.id, content)).events, commit)
        return found

    def approvals_of(self, task: Task) -> tuple[dict[str, str], list[Failure]]:
        """Who signed each phase, and the approvals that the base's config does not accept."""
        signers, failures = {}, []
        # Those no longer in force too: a later gate showed only what had changed since them.
        for approval in (approval for approval in task.chain if approval["kind"] == "approved"):
            phase = approval["phase"]
            if approval.get("channel") == "script" and not self.settings["script_approvals"]:
                message = f"A script approved {phase} of task {task.id}, which the base does not allow."
                failures.append(Failure("script_approvals_off", message, audit.REDO))
            if self.settings["mode"] == "team":
                try:
                    signers[phase] = signing.signer(self.base, self.settings, task, approval)
                except ArcError as error:
                    failures.append(Failure(error.code, error.message, error.hint))
                if "through" in approval and not self.settings["approve_through"]:
                    message = f"Task {task.id} was approved with --through, which the base does not allow."
                    failures.append(Failure("approve_through_off", message, audit.REDO))
        return signers, failures

    def loosened(self, task: Task) -> list[Failure]:
        """A task in flight keeps its rules, so those that the base had when it began will do."""
        first = None
        for files in self._bases_during(task):
            with suppress(ArcError):
                name = task.state["workflow"]
                workflow = workflows.load(files, name) if name in workflows.names(files) else None
                if not (failure := audit.looser_than(task, config.load(files, remember=False), workflow)):
                    return []
                first = first or failure
        message = f"The workflow of task {task.id} cannot be read on {self.name}."
        return [first or Failure("invalid_workflow", message, "Mend it there: `arc workflow list` says how.")]

    def _bases_during(self, task: Task) -> Iterator[Snapshot]:
        yield from (self.base, self.fork)
        if commit := self.git.commit((task.beginning and task.beginning["head"]) or ""):
            yield Snapshot(self.git, self.git.merge_base(self.base.commit, commit) or self.fork.commit)
