"""Of the changes in a checkout, which are this task's, and are they in scope?"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from arc.changes import patch
from arc.changes.fork import began_at
from arc.changes.patch import is_same
from arc.changes.tree import Tree, sides
from arc.rules.errors import ArcError
from arc.rules.scope import Scope
from arc.rules.shapes import Change, Files
from arc.rules.task import Task
from arc.store import Store, start_path, tasks
from arc.store.state import state_path


class Changes(NamedTuple):
    files: dict[str, Change]
    """All that the task has changed since it began."""
    out_of_scope: list[str]
    approved: list[str]
    """Those that are as the last approval saw them."""
    already_dirty: list[str]
    lost: list[str]
    """Dirty before the task, and as committed now. That is no change to the repository, but may be one to a person."""
    hidden: list[str]
    """Files that git cannot show, though the plan names them or the task hid them."""


class Other(NamedTuple):
    """Another task that can have a hand in this checkout's changes."""

    task: Task
    writable: Scope
    records: list[Files]
    finished: Files
    began_with: Collection[str]
    """The paths that were dirty when it began."""


class Attribution:
    """`baseline` was dirty before the task began. `moved` is as in `History`."""

    def __init__(
        self, store: Store, task: Task, tree: Tree, baseline: Files, moved: Collection[str] | None
    ) -> None:
        self._store, self._task, self._tree, self._baseline, self._moved = store, task, tree, baseline, moved
        self.by_others: dict[str, Task] = {}
        """The files that other tasks changed since this one began. `sort_out` fills it."""

    def sort_out(self, seen: Files, *, saw_it_all: bool) -> Changes:
        """`seen` has every change made here. Unless we `saw_it_all`, one may have begun earlier than it seems."""
        task, tree, baseline = self._task, self._tree, self._baseline
        accepted, carried, submitted, scope = task.accepted, task.carried, task.submitted, task.scope
        recorded = accepted | carried | submitted
        drafts = [event for event in task.events if event["kind"] == "drafted" and not saw_it_all]
        seen = self._after_finished_work(seen, recorded)
        seen = _with_recorded(seen, recorded | (task.files(drafts[-1]) if drafts else {}), tree)
        lost = [p for p, c in baseline.items() if p not in seen and tree.files.get(p) == c["before"]]
        for path in filter(scope.allows, list(lost)):
            if self._is_finished_work(path):  # taking it back is a change, though HEAD cannot show it
                seen[path] = {"before": baseline[path]["after"], "after": baseline[path]["before"]}
                lost.remove(path)
        rebased = {p: c for p, c in seen.items() if p in recorded and recorded[p]["before"] != c["before"]}
        tree.load_lines(sides(rebased))
        whole_plan = Scope([w for p in task.phases.values() for w in p["writes"]], task.plan, task.rules)
        result = Changes({}, [], [], [], lost, [])

        def is_as(record: Files, path: str) -> bool:
            return is_same(path, record.get(path), seen[path], tree.lines, exactly=saw_it_all)

        for path, change in sorted(seen.items()):
            in_scope, other = scope.allows(path), None
            if is_as(accepted, path):
                result.files[path] = accepted[path]
                result.approved.append(path)
                continue
            if is_as(carried, path) and (not task.plan or whole_plan.allows(path)):
                result.files[path] = carried[path]
                continue
            if is_same(path, baseline.get(path), change, tree.lines):
                if not in_scope or self._answering_for(path, change, exactly=True):
                    result.already_dirty.append(path)
                    continue
            elif not in_scope:
                other = self._answering_for(path, change, exactly=False)
            elif not is_as(submitted, path):
                # If two tasks may write a file, the change is that one's which brought it to a gate first.
                other = self._first_with(self._independent(path), path, change, exactly=True)

            if other is None:
                result.files[path] = submitted[path] if is_as(submitted, path) else change
                if not in_scope:
                    result.out_of_scope.append(path)
                continue
            self.by_others[path] = other.task
            # The other task may have built on this one's work.
            if in_scope and path in recorded and recorded[path] != accepted.get(path):
                result.files[path] = recorded[path]
            elif path in accepted:
                result.files[path] = accepted[path]
                result.approved.append(path)

        steps = Scope(["steps"], task.plan, task.rules)
        result.out_of_scope.extend(
            p for p in accepted if p not in seen and steps.allows(p) and not scope.allows(p)
        )
        return result

    def _after_finished_work(self, seen: Files, recorded: Files) -> Files:
        """Where another task was finished in a file meanwhile, this one's change begins at that result."""
        result = dict(seen)
        for path, change in seen.items():
            if path not in recorded or recorded[path]["before"] != change["before"]:
                for theirs in filter(None, (other.finished.get(path) for other in self._independent(path))):
                    if theirs["before"] == result[path]["before"] and theirs["after"] != change["after"]:
                        result[path] = {"before": theirs["after"], "after": change["after"]}
        return result

    def _is_finished_work(self, path: str) -> bool:
        approved = (other.finished.get(path) for other in (*self._alongside, *self._earlier))
        return any(change and change["after"] == self._baseline[path]["after"] for change in approved)

    def _answering_for(self, path: str, change: Change, *, exactly: bool) -> Other | None:
        at_work = next((other for other in self._alongside if other.writable.allows(path)), None)
        return at_work or self._first_with([*self._alongside, *self._earlier], path, change, exactly=exactly)

    def _first_with(self, others: list[Other], path: str, change: Change, *, exactly: bool) -> Other | None:
        for other in others:
            if any(
                is_same(path, r.get(path), change, self._tree.lines, exactly=exactly) for r in other.records
            ):
                return other
        return None

    def _independent(self, path: str) -> list[Other]:
        """Those that did not begin on this task's edit of the file."""
        return [other for other in self._alongside if path not in other.began_with or path in self._baseline]

    @cached_property
    def _alongside(self) -> list[Other]:
        """The tasks that are taken up here, or went on after this one began. The last to move is last."""
        others = self._read(id for id in self._store.task_ids() if id in self._taken_up or self._went_on(id))
        return sorted(others, key=lambda other: [event["timestamp"] for event in other.task.events[-1:]])

    @cached_property
    def _earlier(self) -> list[Other]:
        """Of the rest, those whose state is not committed."""
        ids = set(self._store.task_ids()) - {other.task.id for other in self._alongside}
        return self._read(id for id in sorted(ids) if self._tree.is_dirty(state_path(id)))

    @cached_property
    def _taken_up(self) -> list[str]:
        return tasks.read_taken(self._store).ids

    def _went_on(self, task_id: str) -> bool:
        """Has that task's state changed since this one began? After a clone every file's time is new."""
        path = state_path(task_id)
        as_committed = path in self._tree.files and not self._tree.is_dirty(path)
        if not as_committed or self._moved is None or path in self._moved:
            with suppress(OSError):
                return os.stat(f"{self._store.root}/{path}").st_mtime >= began_at(self._task) - 2
        return False

    def _read(self, ids: Iterable[str]) -> list[Other]:
        found, store = [], self._store
        for id in (id for id in ids if id != self._task.id and id not in self._task.builds_on):
            with suppress(ArcError):  # one that cannot be read answers for nothing
                if (task := tasks.read(store, id)) and not task.dropped:
                    at_work = id in self._taken_up and not task.closed and not tasks.waits_for(store, task)
                    writable = task.scope if at_work else Scope()
                    submitted = {path: c for path, c in task.submitted.items() if writable.allows(path)}
                    records, dirty = [task.accepted, task.carried, submitted], store.read_own(start_path(id))
                    finished = task.accepted if task.closed else {}
                    found.append(Other(task, writable, records, finished, dirty.get("dirty", {})))
        return found


def _with_recorded(seen: Files, recorded: Files, tree: Tree) -> Files:
    """What was recorded elsewhere, and is still in the file, came here by a way that git does not show."""
    result = dict(seen)
    for path, change in recorded.items():
        now = tree.files.get(path)
        if path in seen:
            if seen[path]["before"] == change["after"] and now != change["before"]:
                result[path] = {"before": change["before"], "after": now}
        elif now == change["after"]:
            result[path] = change
        elif (
            now and change["after"] and now != change["before"]
        ):  # later work has built on it, or replaced it
            text = tree.lines(path, now) if "patch" in change else None
            if text is None or patch.apply(change["patch"], text) == text:
                result[path] = change
    return result
