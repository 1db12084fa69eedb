"""A task's changed files, each with its difference or with the reason why it has none to show."""

from functools import cached_property, lru_cache

from arc.changes import patch
from arc.changes.edits import opcodes
from arc.changes.tree import SUBMODULE
from arc.model import digest, limits
from arc.model.report import ChangedFile, kind_of
from arc.review.contents import Contents
from arc.review.diff import Difference, Row
from arc.storage.store import Store

MOST_FILES = 150
MOST_ROWS = 8_000
"""Shown at once. The other files are listed, and open when they are asked for."""
_MODES = {"100644": "a plain file", "100755": "an executable", "120000": "a symbolic link"}
_compared = lru_cache(maxsize=MOST_FILES)(Difference)  # while the agent works, few files change at a time


def key_of(file: ChangedFile) -> str:
    """Names one version of one change, in an address."""
    return digest.of_data([file.path, file.change["before"], file.change["after"]])[:24]


class ShownFile:
    def __init__(self, contents: Contents, file: ChangedFile) -> None:
        self._contents, self.file = contents, file
        self.path, self.kind = file.path, kind_of(file.change)
        self.key = key_of(file)
        self.compared = self.shown = False

    @cached_property
    def difference(self) -> Difference | None:
        before, after = self._sides
        if before is None or after is None or b"\0" in before or b"\0" in after:
            return None
        return _compared(self.path, *(side.decode(errors="surrogateescape") for side in (before, after)))

    @property
    def remarks(self) -> list[str]:
        """What the rows cannot show."""
        before, after = self._sides
        old_mode, new_mode = (
            (side or "")[:6] for side in (self.file.change["before"], self.file.change["after"])
        )
        if SUBMODULE in (old_mode, new_mode):
            return ["A submodule. TaskCode at it with `git diff --submodule=diff`."]
        remarks = []
        if new_mode and new_mode != (old_mode or "100644"):
            remarks.append(f"It is now {_MODES.get(new_mode, new_mode)}.")
        if before is None or after is None:
            size = limits.PATCHED_FILE_BYTES // 2**20
            return [*remarks, f"Not shown: it is over {size} MB, or this version is not in the project."]
        if self.difference is None:
            return [*remarks, f"A binary file: {len(before):,} → {len(after):,} bytes."]
        if before and after and (b"\r\n" in before) != (crlf := b"\r\n" in after):
            remarks.append(f"It now has {'CRLF' if crlf else 'LF'} line ends.")
        if before and after and before.endswith(b"\n") != (ended := after.endswith(b"\n")):
            remarks.append(f"It now has {'a' if ended else 'no'} final line break.")
        if not remarks and not self.difference.size:
            remarks.append("No line differs." if before or after else "It is empty.")
        return remarks

    @property
    def redone(self) -> bool:
        """Did the last decision see another version of it?"""
        return self.file.earlier is not None and self.file.earlier["after"] != self.file.change["after"]

    @cached_property
    def since(self) -> tuple[set[int], int] | None:
        """The lines that are new since that decision, and how many others went. None if that is not known."""
        seen = self._contents.seen_before(self.file) if self.redone else None
        if seen is None or self._sides[1] is None:
            return None
        edits = [edit for edit in opcodes(seen, patch.line_hashes(self._sides[1])) if edit[0] != "equal"]
        fresh = {line + 1 for *_, start, end in edits for line in range(start, end)}
        return fresh, sum(end - start for _, start, end, _, _ in edits)

    def rows(self, whole: bool) -> list[Row]:
        fresh = self.since[0] if self.since else ()
        return list(self.difference.rows(whole=whole, fresh=fresh)) if self.difference else []

    @cached_property
    def _sides(self) -> tuple[bytes | None, bytes | None]:
        sides = (self.file.change["before"], self.file.change["after"])
        before, after = (self._contents.read(self.path, side) for side in sides)
        return before, after


def for_the_page(store: Store, changed: list[ChangedFile]) -> list[ShownFile]:
    """In the order of reading: out of scope, then to be reviewed, then as approved before."""
    in_order = sorted(changed, key=lambda file: (not file.out_of_scope, file.approved, file.path))
    contents = Contents(store, in_order[:MOST_FILES])
    files, room = [ShownFile(contents, file) for file in in_order], MOST_ROWS
    for file in sorted(files[:MOST_FILES], key=_size):  # so that one generated file crowds out no other
        room -= _size(file)
        file.compared, file.shown = True, room >= 0
    return files


def _size(file: ShownFile) -> int:
    return file.difference.size if file.difference else 0
