"""The facts about a task's code, gathered from git when a rule first asks for them."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from arc.changes import attribution, commits, diffs, hidden, snapshots
from arc.changes.attribution import Changes, Checkout, Other
from arc.changes.branch_work import BranchWork
from arc.changes.origins import Start
from arc.changes.others import Others
from arc.changes.starts import began_at, read_start
from arc.changes.tree import Tree, fingerprint_of
from arc.clients import CLIENTS
from arc.model import digest
from arc.model.errors import ArcError
from arc.model.patterns import Patterns
from arc.model.plan import Plan
from arc.model.records import Change
from arc.model.scope import Scope
from arc.model.standing import Standing, standing_of
from arc.model.task import Task
from arc.storage import taken, tasks
from arc.storage.store import Store, state_path


def standing_now(store: Store, task: Task) -> Standing:
    """Where a task stands. Git is asked only if the task was submitted, as its code may have changed since."""
    standing = tasks.glance(store, task)
    if standing.status == "waiting":
        with suppress(ArcError):  # the gate will name the problem
            return standing_of(task, standing.artifacts, TaskCode(store, task))
    return standing


def _is_code(plan: Plan | None) -> Callable[[str], bool]:
    is_doc, steps = Patterns(plan["docs"] if plan else []), Scope(["steps"], plan)
    return lambda path: not is_doc(path) or steps.allows(path)


class TaskCode:
    def __init__(self, store: Store, task: Task) -> None:
        self._store = store
        self._task = task
        self.tree = Tree(store.root)
        self._branch = None if task.base is None else BranchWork(store, task, self.tree)

    @property
    def head(self) -> str | None:
        return self.tree.git.head if self.tree.git else None

    @cached_property
    def fingerprint(self) -> str:
        """Of all the code: every file but Arc's own and those that only `docs` names."""
        return self.fingerprint_under(self._task.plan)

    def fingerprint_under(self, plan: Plan | None) -> str:
        """What the fingerprint would be with another plan's `docs` and steps."""
        return self.tree.fingerprint(_is_code(plan))

    @cached_property
    def own_fingerprint(self) -> str:
        """The fingerprint without what clients and other open tasks have since done to files that no step names."""
        steps, baseline = Scope(["steps"], self._task.plan), self._start.get("dirty", {})
        theirs = [p for p, other in self._sorted[1].items() if not other.closed and not steps.allows(p)]
        theirs += self._clients_notes
        if not theirs:
            return self.fingerprint
        files = dict(self.tree.files)
        for path in self.seen.keys() & theirs:
            original = baseline[path]["after"] if path in baseline else self.seen[path]["before"]
            files.pop(path, None)
            if original:
                files[path] = original
        return fingerprint_of(files, _is_code(self._task.plan))

    @cached_property
    def fingerprints(self) -> list[str]:
        """What to record with a run of the checks, for `known_as`."""
        if self.own_fingerprint == self.fingerprint:
            return [self.fingerprint]
        # It has a name of its own, or the run would still count once the other task's work is taken away.
        return [self.fingerprint, digest.of_data(["beside other work", self.own_fingerprint])]

    @cached_property
    def known_as(self) -> set[str]:
        """A run that recorded one of these ran on this code, but for other open tasks' own files."""
        names = {self.own_fingerprint, *self.fingerprints}
        if self.tree.parts:  # format version 2 took an inner repository for one file
            names.add(fingerprint_of(self.tree.files_and_gitlinks, _is_code(self._task.plan)))
        return names

    @cached_property
    def whole(self) -> str:
        """The fingerprint of every file but Arc's own, the docs too."""
        return self.fingerprint_under(None)

    @cached_property
    def tests(self) -> str:
        """Of the task's own changes to test files, so that a pull or a rebase keeps it."""
        is_test = Scope(["tests"], self._task.plan, self._task.rules).allows
        if not self.tree.git:
            return self.tree.fingerprint(is_test)
        return digest.of_data({path: c["after"] for path, c in self.changes.files.items() if is_test(path)})

    @property
    def seen(self) -> dict[str, Change]:
        """Every change made here since the task began, whoever's it is."""
        return self._branch.seen if self._branch else self._seen.files

    @cached_property
    def changes(self) -> Changes:
        changes = self._sorted[0]
        if not self.tree.git:
            return changes
        start = self._start.get("hidden", {})
        unseen = hidden.unseen(self.tree, self._task.plan, changes.files, start, began_at(self._task))
        changes = changes._replace(unseen=unseen)
        return self._branch.as_shown(changes) if self._branch else changes

    @property
    def changed_by_others(self) -> dict[str, str]:
        """The files that other tasks changed here since this one began, each with that task's id."""
        return {path: other.id for path, other in self._sorted[1].items()}

    @cached_property
    def compared(self) -> dict[str, diffs.LineCounts]:
        return diffs.compare(self.tree, self.changes.files)

    def diff_of(self, paths: list[str]) -> str:
        return diffs.unified(self.tree, {path: self.changes.files[path] for path in paths}, context=0)

    @property
    def arrived(self) -> list[str]:
        """The files that other people's commits have changed since the task began."""
        return [path for path in self._seen.moved or {} if path not in self.changes.files]

    @cached_property
    def in_scope(self) -> str:
        """A digest of the task's own work, docs included: what a formatter is there for."""
        if not self.tree.git:
            return self.whole
        own = self.changes.files.keys() - set(self.changes.out_of_scope)
        return digest.of_data({path: self.changes.files[path]["after"] for path in own})

    def keep_snapshot(self) -> None:
        """Keep the changed files as they are now. Without room on the disk, a later diff only shows less."""
        if not self.tree.git:
            return
        with suppress(ArcError, OSError):
            contents = [(path, change["after"]) for path, change in self.changes.files.items()]
            with self.tree.objects(contents) as git:
                snapshots.keep(git, self._task.id, snapshots.blob_ids(contents))
            snapshots.prune(self._store.root, taken.read(self._store).ids)

    def for_the_record(self, paths: list[str]) -> dict[str, Change]:
        whole = self._sorted[0].files
        return self.tree.with_patches({path: whole[path] for path in paths if path in whole})

    @cached_property
    def _seen(self) -> commits.Seen:
        if not self.tree.git:
            return commits.Seen({}, None)
        heads = self._task.heads
        start = Start(
            head=self._start.get("head", heads[0] if heads else self.head),
            time=began_at(self._task),
            mark=self._start.get("mark"),
            began_here="head" in self._start,
            last_recorded=heads[-1] if heads else None,
            state_path=state_path(self._task.id),
            gitlinks=self._start.get("gitlinks", {}),
        )
        return commits.seen(self.tree, start, self._task.scope.allows)

    @cached_property
    def _sorted(self) -> tuple[Changes, dict[str, Other]]:
        if not self.tree.git:
            return Changes({}, [], [], [], [], []), {}
        checkout = Checkout(
            seen={path: change for path, change in self.seen.items() if path not in self._clients_notes},
            baseline=self._start.get("dirty", {}),
            saw_it_all="head" in self._start,
            contents=self.tree,
            alongside=lambda: self._others.alongside,
            earlier=lambda: self._others.earlier,
        )
        if self._branch:
            return self._branch.sort_out(checkout)
        return attribution.sort_out(self._task, checkout)

    @cached_property
    def _clients_notes(self) -> set[str]:
        """A client's own plan and memory files are no part of the work, unless a step names them."""
        steps, root = Scope(["steps"], self._task.plan), self._store.root
        notes = [path for path in self.seen if path.endswith(".md") and not steps.allows(path)]
        return {
            p for p in notes if any(client.owns(os.path.join(root, p), root) for client in CLIENTS.values())
        }

    @cached_property
    def _start(self) -> dict[str, Any]:
        return read_start(self._store, self._task.id)

    @cached_property
    def _others(self) -> Others:
        return Others(self._store, self._task, self.tree, self._seen.moved)
