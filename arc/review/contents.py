"""The bytes on each side of a task's changes, and never any from outside the project."""

import re
from collections.abc import Sequence

from arc.changes import patch
from arc.changes.tree import Tree
from arc.model import limits
from arc.model.report import ChangedFile
from arc.storage.store import Store

# A state comes with a clone, so git is handed nothing from it but a blob's id.
_BLOB = re.compile(r"\d{6} [0-9a-f]{40,64}")


class Contents:
    def __init__(self, store: Store, files: Sequence[ChangedFile]) -> None:
        """Git is asked once, for all of `files`."""
        self._tree = Tree(store.root)
        changes = [change for file in files for change in (file.change, file.earlier) if change]
        sides = {side for change in changes for side in (change["before"], change["after"])}
        ids = [side[7:] for side in sides if side and _BLOB.fullmatch(side)]
        git = self._tree.git
        self._blobs = git.blobs(ids, limits.PATCHED_FILE_BYTES) if git and ids else {}

    def read(self, path: str, side: str | None) -> bytes | None:
        """Empty where there is no file. None if it is too large, or not to be had."""
        if side is None:
            return b""
        if side[7:] in self._blobs or self._tree.dirty.get(path, {"after": None})["after"] != side:
            return self._blobs.get(side[7:])
        return self._tree.read(path, side)

    def seen_before(self, file: ChangedFile) -> list[str] | None:
        """The file's line hashes as the last decision saw it. Git has that text only if it was committed."""
        if file.earlier is None:
            return None
        if (text := self.read(file.path, file.earlier["after"])) is not None:
            return patch.line_hashes(text)
        base = self.read(file.path, file.earlier["before"])
        if base is None or "patch" not in file.earlier:
            return None
        return patch.apply(file.earlier["patch"], patch.line_hashes(base))
