"""Whose change is this, and is it in scope?"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from arc.changes import patch
from arc.changes.patch import is_same
from arc.changes.tree import Tree
from arc.rules.errors import ArcError
from arc.rules.scope import Scope
from arc.rules.shapes import Change
from arc.rules.task import Task
from arc.store import Store, start_path, tasks
from arc.store.state import state_path

_Files = Mapping[str, Change]


class Contents(Protocol):
    @property
    def files(self) -> Mapping[str, str]: ...
    def lines(self, path: str, wanted: str | None) -> list[str] | None: ...
    def load_lines(self, versions: Iterable[tuple[str, str | None]]) -> None: ...


class Other:
    """Another task that can have a hand in this checkout's changes. Its lists are read once, for many files."""

    def __init__(self, task: Task, *, taken_up: bool, began_with: Collection[str] = ()) -> None:
        self.id, self.closed = task.id, task.closed
        self.finished = task.chain[-1]["timestamp"] if task.closed and not task.dropped else None
        self.began_with = began_with
        """The paths that were dirty when it began."""
        self.writable = task.scope if taken_up and not task.closed else Scope()
        submitted = {path: c for path, c in task.submitted.items() if self.writable.allows(path)}
        self.records: list[_Files] = [] if task.dropped else [task.accepted, task.carried, submitted]


class Checkout(NamedTuple):
    seen: _Files
    """Every change made here since the task began, whoever's it is."""
    baseline: _Files
    """What was dirty before the task began."""
    saw_it_all: bool
    """If not, a change may have begun earlier than it seems to."""
    contents: Contents
    alongside: Callable[[], Sequence[Other]]
    """The tasks that are taken up here, or went on since this one began."""
    earlier: Callable[[], Sequence[Other]]
    """The rest of those whose work may lie uncommitted."""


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


def sort_out(task: Task, checkout: Checkout) -> tuple[Changes, dict[str, Other]]:
    """The task's changes, and the files that other tasks changed since it began."""
    accepted, carried, submitted = task.accepted, task.carried, task.submitted
    baseline, contents = checkout.baseline, checkout.contents
    recorded = {**accepted, **carried, **submitted}
    seen = _with_recorded(_after_finished_work(checkout, recorded), recorded, contents)
    _prepare(seen, [accepted, carried, submitted, baseline], contents)
    scope, steps = task.scope, Scope(["steps"], task.plan, task.rules)
    whole_plan = Scope([w for phase in task.phases.values() for w in phase["writes"]], task.plan, task.rules)
    lost = [
        p for p, change in baseline.items() if p not in seen and contents.files.get(p) == change["before"]
    ]
    result, by_others = Changes({}, [], [], [], lost, []), {}
    claims = _Claims(checkout, seen)

    def is_as(record: _Files, path: str) -> bool:
        return is_same(path, record.get(path), seen[path], contents.lines, exactly=checkout.saw_it_all)

    for path, change in sorted(seen.items()):
        if is_as(accepted, path):
            result.files[path] = accepted[path]
            result.approved.append(path)
            continue
        if is_as(carried, path) and (not task.plan or whole_plan.allows(path)):
            result.files[path] = carried[path]
            continue
        in_scope = scope.allows(path)
        if is_same(path, baseline.get(path), change, contents.lines):
            if not in_scope or claims.working_on(path) or claims.recorded(path, exactly=True):
                result.already_dirty.append(path)
                continue
            other = None
        elif in_scope:
            other = None if is_as(submitted, path) else claims.came_first(path)
        else:
            other = claims.working_on(path) or claims.recorded(path, exactly=False)

        if other is None:
            result.files[path] = submitted[path] if is_as(submitted, path) else change
            if not in_scope:
                result.out_of_scope.append(path)
            continue
        by_others[path] = other
        # The other task may have built on this one's work.
        if in_scope and path in recorded and recorded[path] != accepted.get(path):
            result.files[path] = recorded[path]
        elif path in accepted:
            result.files[path] = accepted[path]
            result.approved.append(path)

    undone = [path for path in accepted if path not in seen and steps.allows(path) and not scope.allows(path)]
    result.out_of_scope.extend(undone)
    return result, by_others


class _Claims:
    """Which other task answers for a changed file. Their states are read only when a file needs them."""

    def __init__(self, checkout: Checkout, seen: _Files) -> None:
        self._checkout, self._seen = checkout, seen
        self._prepared: set[str] = set()

    def working_on(self, path: str) -> Other | None:
        return next((other for other in self._checkout.alongside() if other.writable.allows(path)), None)

    def recorded(self, path: str, *, exactly: bool) -> Other | None:
        others = (*self._checkout.alongside(), *self._checkout.earlier())
        return next((other for other in others if self._has(other, path, exactly)), None)

    def came_first(self, path: str) -> Other | None:
        """Of two tasks that may both write a file, the change is that one's which brought it to a gate first."""
        for other in self._checkout.alongside():
            had_a_hand = path in other.began_with and path not in self._checkout.baseline
            if not had_a_hand and self._has(other, path, exactly=True):
                return other
        return None

    def _has(self, other: Other, path: str, exactly: bool) -> bool:
        contents, change = self._checkout.contents, self._seen[path]
        if other.id not in self._prepared:
            self._prepared.add(other.id)
            _prepare(self._seen, other.records, contents)
        return any(is_same(path, r.get(path), change, contents.lines, exactly=exactly) for r in other.records)


def _prepare(seen: _Files, records: Sequence[_Files], contents: Contents) -> None:
    """Read at one go the files that `is_same` will ask for: those whose base has moved."""
    contents.load_lines(
        (path, side)
        for record in records
        for path, change in record.items()
        if "patch" in change and path in seen and seen[path]["before"] != change["before"]
        for side in (seen[path]["before"], seen[path]["after"])
    )


def _after_finished_work(checkout: Checkout, recorded: _Files) -> _Files:
    """Where another task was finished in a file meanwhile, this one's change begins at that result."""
    seen = dict(checkout.seen)
    unsettled = [
        p for p, change in seen.items() if p not in recorded or recorded[p]["before"] != change["before"]
    ]
    others = [other for other in checkout.alongside() if other.finished] if unsettled else []
    for other in sorted(others, key=lambda other: other.finished or ""):
        for path in unsettled:
            theirs, ours = other.records[0].get(path), seen[path]
            had_a_hand = path in other.began_with and path not in checkout.baseline
            if (
                theirs
                and not had_a_hand
                and theirs["before"] == ours["before"]
                and theirs["after"] != ours["after"]
            ):
                seen[path] = {"before": theirs["after"], "after": ours["after"]}
    return seen


def _with_recorded(seen: _Files, recorded: _Files, contents: Contents) -> dict[str, Change]:
    """What was recorded elsewhere, and is still in the file, came here by a way that git does not show."""
    result = dict(seen)
    built_on = {}
    for path, change in recorded.items():
        if path in seen:
            if seen[path]["before"] == change["after"] and seen[path]["after"] != change["before"]:
                result[path] = {"before": change["before"], "after": seen[path]["after"]}
        elif (now := contents.files.get(path)) == change["after"]:
            result[path] = change
        elif now and change["after"] and now != change["before"]:
            built_on[path] = now
    contents.load_lines((path, now) for path, now in built_on.items() if "patch" in recorded[path])
    for path, now in built_on.items():
        change = recorded[path]
        text = contents.lines(path, now) if "patch" in change else None
        if text is None or patch.apply(change["patch"], text) == text:
            result[path] = change
    return result


class Others:
    def __init__(self, store: Store, task: Task, tree: Tree, moved: Collection[str] | None) -> None:
        """`moved` has the paths in which HEAD differs from where the task began, if git can still tell."""
        self._store, self._task, self._tree, self._moved = store, task, tree, moved
        self._began = began_at(task)

    @cached_property
    def alongside(self) -> list[Other]:
        """Those that are taken up here, or went on after the task began."""
        return self._read(id for id in self._store.task_ids() if id in self._taken_up or self._went_on(id))

    @cached_property
    def earlier(self) -> list[Other]:
        """Of the rest, those whose state is not committed."""
        ids = set(self._store.task_ids()) - {other.id for other in self.alongside}
        return self._read(id for id in sorted(ids) if self._tree.is_dirty(state_path(id)))

    @cached_property
    def _taken_up(self) -> list[str]:
        return tasks.read_taken(self._store).ids

    def _went_on(self, task_id: str) -> bool:
        """Has that task's state changed since this one began? After a clone every file's time is new."""
        path = state_path(task_id)
        as_committed = path in self._tree.files and not self._tree.is_dirty(path)
        if as_committed and self._moved is not None and path not in self._moved:
            return False
        try:
            return os.stat(f"{self._store.root}/{path}").st_mtime >= self._began - 2
        except OSError:
            return False

    def _read(self, ids: Iterable[str]) -> list[Other]:
        found = []
        for id in ids:
            with suppress(ArcError):  # one that cannot be read answers for nothing
                if id != self._task.id and (other := tasks.read(self._store, id)):
                    began_with = read_start(self._store, id).get("dirty", {})
                    at_work = id in self._taken_up and not tasks.waits_for(self._store, other)
                    found.append(Other(other, taken_up=at_work, began_with=began_with))
        return found


def read_start(store: Store, task_id: str) -> dict[str, Any]:
    return store.read_own(start_path(task_id))


def began_at(task: Task) -> float:
    try:
        began = datetime.fromisoformat(task.started)
    except ValueError:
        return 0
    return began.replace(tzinfo=began.tzinfo or UTC).timestamp()
