"""The other tasks that can have a hand in the changes which one task sees."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property

from arc.changes.attribution import Other
from arc.changes.starts import began_at, read_start
from arc.changes.tree import Tree
from arc.model.errors import ArcError
from arc.model.task import Task
from arc.storage import taken, tasks
from arc.storage.store import Store, state_path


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
        return taken.read(self._store).ids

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
