"""The facts about a task's code, gathered from git when a rule first asks for them."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from arc.changes import attribution, commits, diffs, reflog, snapshots
from arc.changes.attribution import Changes, Others
from arc.changes.tree import Tree
from arc.model import digest
from arc.model.errors import ArcError
from arc.model.plan import Plan
from arc.model.records import Change
from arc.model.scope import Scope, matcher
from arc.model.standing import Standing, standing_of
from arc.model.task import Task
from arc.storage import taken, tasks
from arc.storage.store import LOCAL, Store, dump, state_path


def _start_path(task_id: str) -> str:
    return f"{LOCAL}/start/{task_id}.json"


def note_start(store: Store, task_id: str, tree: Tree, *, began_here: bool) -> None:
    """Remember how this checkout stood, so that what came before is not taken for the task's work."""
    if tree.git:
        start: dict[str, object] = {"head": tree.git.head} if began_here else {}
        start |= {"mark": reflog.mark(reflog.read(tree.git)), "dirty": tree.with_patches(tree.dirty)}
        store.save(_start_path(task_id), dump(start))


def note_arrival(store: Store, task: Task) -> None:
    """The same, for a task that is first taken up here after it came through git, or from the first format."""
    if not store.read_own(_start_path(task.id)):
        tree, has_start = Tree(store.root), bool(task.heads)
        path = state_path(task.id)
        if not has_start or (tree.git and not tree.is_dirty(path) and not reflog.made_here(tree.git, path)):
            note_start(store, task.id, tree, began_here=not has_start)


def standing_now(store: Store, task: Task) -> Standing:
    """Where a task stands. Git is asked only if the task was submitted, as its code may have changed since."""
    standing = tasks.glance(store, task)
    if standing.status == "waiting":
        with suppress(ArcError):  # the gate will name the problem
            return standing_of(task, standing.artifacts, TaskCode(store, task))
    return standing


class TaskCode:
    def __init__(self, store: Store, task: Task) -> None:
        self._store = store
        self._task = task
        self.tree = Tree(store.root)

    @property
    def head(self) -> str | None:
        return self.tree.git.head if self.tree.git else None

    @cached_property
    def fingerprint(self) -> str:
        """Of all the code: every file but Arc's own and those that only `docs` names."""
        return self.fingerprint_under(self._task.plan)

    def fingerprint_under(self, plan: Plan | None) -> str:
        """What the fingerprint would be with another plan's `docs` and steps."""
        is_doc, steps = matcher(plan["docs"] if plan else []), Scope(["steps"], plan)
        return self.tree.fingerprint(lambda path: not is_doc(path) or steps.allows(path))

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

    @cached_property
    def seen(self) -> dict[str, Change]:
        """Every change made here since the task began, whoever's it is."""
        if not self.tree.git:
            return {}
        heads = self._task.heads
        start = commits.Start(
            head=self._start.get("head", heads[0]) if heads else self._start.get("head", self.head),
            time=self._began,
            mark=self._start.get("mark"),
            began_here="head" in self._start,
            last_recorded=heads[-1] if heads else None,
        )
        return commits.seen(self.tree, start, state_path(self._task.id), self._task.scope.allows)

    @cached_property
    def changes(self) -> Changes:
        if not self.tree.git:
            return Changes({}, [], [], [], [], [])
        return attribution.sort_out(
            self._task,
            self.seen,
            self._start.get("dirty", {}),
            present=lambda path: self.tree.files.get(path),
            lines=self.tree.lines,
            others=lambda: self._others,
            saw_it_all="head" in self._start,
        )

    @cached_property
    def compared(self) -> dict[str, diffs.LineCounts]:
        return diffs.compare(self.tree, self.changes.files)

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
        files = {path: self.changes.files[path] for path in paths if path in self.changes.files}
        return self.tree.with_patches(files)

    @cached_property
    def _start(self) -> dict[str, Any]:
        return self._store.read_own(_start_path(self._task.id))

    @cached_property
    def _began(self) -> float:
        try:
            began = datetime.fromisoformat(self._task.started)
        except ValueError:
            return 0
        return began.replace(tzinfo=began.tzinfo or UTC).timestamp()

    @cached_property
    def _others(self) -> Others:
        held, found = taken.read(self._store).ids, []
        for task_id in self._store.task_ids():
            path = state_path(task_id)
            with suppress(ArcError, OSError):  # one that cannot be read answers for nothing
                recent = os.stat(f"{self._store.root}/{path}").st_mtime >= self._began - 2
                if task_id != self._task.id and (recent or task_id in held or self.tree.is_dirty(path)):
                    other = tasks.read(self._store, task_id)
                    found += [(other, task_id in held)] if other else []
        return found
