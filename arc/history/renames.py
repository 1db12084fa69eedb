"""What a file that an earlier task changed is called now."""

import json
import os
from contextlib import suppress
from functools import cached_property

from arc.changes import diffs
from arc.changes.git import Git
from arc.changes.tree import Tree
from arc.model.errors import ArcError
from arc.storage.store import LOCAL, Store

_KNOWN = f"{LOCAL}/renames.json"


class Renames:
    """Git is asked only about a file that is gone."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def names_of(self, path: str) -> list[str]:
        """The path, and each name that it has had since."""
        names = [path]
        while not os.path.lexists(os.path.join(self._store.root, names[-1])):
            new = self._pairs.get(names[-1])
            if new is None or new in names:
                break
            names.append(new)
        return names

    @cached_property
    def _pairs(self) -> dict[str, str]:
        tree = Tree(self._store.root)
        with suppress(ArcError):
            if tree.git and tree.git.head:
                moved = {path: change for path, change in tree.dirty.items() if not all(change.values())}
                uncommitted = {
                    c.renamed_from: p for p, c in diffs.compare(tree, moved).items() if c.renamed_from
                }
                return self._committed(tree.git, tree.git.head) | uncommitted
        return {}

    def _committed(self, git: Git, head: str) -> dict[str, str]:
        """Since .arc/ was first committed. What was found is remembered, so that only new commits are read."""
        known = self._store.read_own(_KNOWN)
        last = git.commit(str(known.get("head"))) if known.get("root") == self._store.root else None
        pairs: dict[str, str] = known["pairs"] if last and isinstance(known.get("pairs"), dict) else {}
        if last != head:
            first = git.text("log", "--format=%H", "--diff-filter=A", head, "--", ".arc").rpartition("\n")[2]
            before = [f"^{last}"] if last else ["--not", f"{first or head}^@"]
            options = ("-z", "--reverse", "--format=", "-M", "--diff-filter=R", "--name-status", "--relative")
            words = git.text("log", *options, head, *before, "--").split("\0")
            pairs |= dict(zip(words[1::3], words[2::3], strict=False))
            self._store.cache(_KNOWN, json.dumps({"root": self._store.root, "head": head, "pairs": pairs}))
        return pairs
