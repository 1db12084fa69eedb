"""Which lines differ, as git tells it. One process compares any number of texts, committed or not."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from arc.changes.git import Git
from arc.model.errors import ArcError

Lines = tuple[str, ...]
_HEADER = re.compile(r"^(?:\+\+\+ \S*new/(\d+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*)$", re.MULTILINE)
# Whatever the user's settings say, a hunk holds only changed lines.
_OPTIONS = "--no-ext-diff --no-textconv --no-color --no-renames --text --unified=0 --inter-hunk-context=0"


class Edit(NamedTuple):
    """Lines of the old text, and the lines of the new one that replace them. Both count from 0."""

    old: range
    new: range


def edits_of(pairs: Sequence[tuple[Lines, Lines]]) -> list[list[Edit]]:
    found: list[list[Edit]] = [[] for _ in pairs]
    differing = {number: pair for number, pair in enumerate(pairs) if pair[0] != pair[1]}
    for number, old_at, old_count, new_at, new_count in _HEADER.findall(
        _diff(differing) if differing else ""
    ):
        if number:
            edits = found[int(number)]
        else:
            edits.append(Edit(_span(old_at, old_count), _span(new_at, new_count)))
    if not all(found[number] for number in differing):
        raise ArcError("git_failed", "Git could not compare the files.", "Is the disk full?")
    return found


def follow(line: int, edits: Sequence[Edit]) -> int | None:
    """The number that a line has after the edits, or None if they replaced it."""
    shift = 0
    for edit in edits:
        if line - 1 in edit.old:
            return None
        if edit.old.stop < line:
            shift = edit.new.stop - edit.old.stop
    return line + shift


def _diff(pairs: dict[int, tuple[Lines, Lines]]) -> str:
    with TemporaryDirectory(prefix="arc-") as folder:
        for side, name in enumerate(("old", "new")):
            Path(folder, name).mkdir()
            for number, pair in pairs.items():
                # The ending keeps a line of the text from passing for a header, or for a line end.
                text = "".join(f"{line} .\n" if line else "\n" for line in pair[side])
                Path(folder, name, str(number)).write_bytes(text.encode(errors="surrogatepass"))
        output = Path(folder, "diff")
        output.touch()
        # Git exits with 1 when it finds a difference.
        Git(folder, folder).run(
            "diff", "--no-index", *_OPTIONS.split(), "--output=diff", "old", "new", check=False
        )
        return output.read_bytes().decode(errors="replace")


def _span(start: str, count: str) -> range:
    """For no lines, git names the line before."""
    first = int(start) - (count != "0")
    return range(first, first + int(count or 1))
