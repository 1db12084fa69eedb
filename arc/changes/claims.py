"""What the finished tasks of a branch account for. `arc check` fails on the rest, and a follow-up covers it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from arc.changes import lineage
from arc.changes.tree import Tree, counts
from arc.model.records import PLAN, Change
from arc.model.scope import is_reserved, step_patterns
from arc.model.task import Task

Contents = Mapping[str, str]


class Claim(NamedTuple):
    task: Task
    change: Change


class Claims:
    def __init__(self, finished: Sequence[Task]) -> None:
        self._finished = finished
        self._by_path: dict[str, list[Claim]] = {}
        dated = [
            (_first_approved(task, path, change), path, Claim(task, change))
            for task in finished
            for path, change in task.accepted.items()
            if counts(path)
        ]
        for _, path, claim in sorted(dated, key=lambda entry: entry[0]):
            self._by_path.setdefault(path, []).append(claim)

    def on(self, path: str) -> list[Claim]:
        """In the order of approval. A follow-up records a file's whole change, in place of those it builds on."""
        every = self._by_path.get(path, [])
        replaced = {id for claim in every for id in claim.task.builds_on}
        return [c for c in every if c.task.id not in replaced and c.change["before"] != c.change["after"]]

    def unexplained(self, tree: Tree, fork: str | None, old: Contents, new: Contents) -> dict[str, Change]:
        """The changes from `old`, which the commit `fork` has, to `new` that are not the approved ones."""

        def between(path: str) -> Change:
            return {"before": old.get(path), "after": new.get(path)}

        def is_explained(path: str, claims: list[Claim]) -> bool:
            return _lead_to(claims, between(path), lambda content: tree.lines(path, content))

        paths = {path for path, _ in old.items() ^ new.items()} | self._by_path.keys()
        left = {path for path in paths if not is_explained(path, self.on(path))}

        # Where the base renamed a file, git has carried the change to the new name.
        for gone in sorted(left - old.keys() - new.keys()):
            name = tree.git.renamed(gone, fork) if tree.git and fork and gone.isprintable() else None
            if name and not is_reserved(name) and is_explained(name, [*self.on(gone), *self.on(name)]):
                left -= {gone, name}
        return {p: between(p) for p in sorted(left) if old.get(p) != new.get(p) or not self._named_later(p)}

    def _named_later(self, path: str) -> bool:
        """Did a later task's plan name the file? Then that may have undone the change before it was committed."""
        last = max(claim.task.approvals[PLAN]["timestamp"] for claim in self.on(path))
        later = [task for task in self._finished if task.approvals[PLAN]["timestamp"] > last]
        return any(task.base is None and path in step_patterns(task.plan) for task in later)


def _first_approved(task: Task, path: str, change: Change) -> str:
    return next(approval["timestamp"] for approval in task.chain if task.files(approval).get(path) == change)


def _lead_to(claims: list[Claim], seen: Change, lines: Callable[[str | None], list[str] | None]) -> bool:
    approved = [claim.change for claim in claims]
    if not approved:
        return seen["before"] == seen["after"]
    if [(change["before"], change["after"]) for change in approved] == [(seen["before"], seen["after"])]:
        return True  # the usual case, which needs no file's lines
    return lineage.explains(approved, seen, lines)
