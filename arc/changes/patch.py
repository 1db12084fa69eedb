"""A file's changed lines, kept so that the same change can be recognised on another base.

A patch is made of hashes of lines, so a state never holds a copy of the code. It has one hunk to a line, and
each word of a hunk is a sign (`=` context, `-` removed, `+` added) and a hash.
"""

import hashlib
import re
from base64 import urlsafe_b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from arc.changes.git import Git
from arc.rules.errors import ArcError
from arc.rules.shapes import Change

_CONTEXT = 3
_EDGE = "^"  # stands before the first line and after the last, so that a hunk can be tied to either end
_HUNK = r"(\d{1,9})((?: =\S+)+)((?: -\S+)*)((?: \+\S+)*)((?: =\S+)*)"
_MOST_VERSIONS = 64
_UNNAMED = "?"  # in place of the blob of a version that a patch produced
_DIFF = "diff --no-index --no-ext-diff --no-textconv --no-color --no-renames --text --unified=0 --output=diff"
_HEADER = r"(?m)^(?:\+\+\+ \S*new/(\d+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*)$"

TextLines = tuple[str, ...]
Pairs = Sequence[tuple[Sequence[str], Sequence[str]]]
LinesOf = Callable[[str, str | None], list[str] | None]
"""Gives the line hashes of a path's content, or None if it has none or is too large."""


class Edit(NamedTuple):
    """Lines of the old text, and the lines of the new one that replace them. Both count from 0."""

    old: range
    new: range


class _Version(NamedTuple):
    content: str | None
    lines: tuple[str, ...] | None


def line_hashes(content: bytes) -> list[str]:
    lines = content.replace(b"\r\n", b"\n").split(b"\n")
    return [urlsafe_b64encode(hashlib.sha256(line).digest()[:12]).decode() for line in lines]


def make(pairs: Pairs) -> list[str]:
    """The patch from each old text to its new one."""
    patches = []
    for (before, after), edits in zip(pairs, edits_of(pairs), strict=True):
        old, new, hunks = [*before, _EDGE], [_EDGE, *after], []
        for removed, added in edits:
            # Context above is from the new side, because earlier hunks have been applied by then.
            words = [f"={line}" for line in new[max(0, added.start + 1 - _CONTEXT) : added.start + 1]]
            words += [f"-{before[number]}" for number in removed]
            words += [f"+{after[number]}" for number in added]
            words += [f"={line}" for line in old[removed.stop : removed.stop + _CONTEXT]]
            hunks.append(" ".join([str(removed.start + 1), *words]))
        patches.append("\n".join(hunks))
    return patches


def apply(patch: str, base: Sequence[str]) -> list[str] | None:
    """The lines after the patch, or None if a hunk has no place. As in a merge, one that is there already stays."""
    lines = [_EDGE, *base, _EDGE]
    floor = shift = 0
    for hunk in patch.splitlines():
        if not (match := re.fullmatch(_HUNK, hunk)):
            return None
        above, removed, added, below = ([word[1:] for word in part.split()] for part in match.groups()[1:])
        if not (found := _place(lines, above, (removed, added), below, floor, int(match[1]) + shift)):
            return None
        at, length = found
        lines[at : at + length] = added
        floor = at + len(added)
        shift = floor - int(match[1]) - len(removed)
    return lines[1:-1]


def is_same(
    path: str, recorded: Change | None, seen: Change, lines: LinesOf, *, exactly: bool = False
) -> bool:
    """Is `seen` the recorded change, perhaps on a base that has moved since?

    The same result will do, unless `exactly` is asked for: on a base that moved, it undoes the base's work.
    """
    if recorded is None:
        return False
    if recorded["after"] == seen["after"] and (not exactly or recorded["before"] == seen["before"]):
        return True
    if "patch" not in recorded or seen["before"] == recorded["before"] or not seen["after"]:
        return False
    if seen["after"][:6] != mode_after(recorded, seen["before"]):
        return False
    before, after = lines(path, seen["before"]), lines(path, seen["after"])
    return before is not None and after is not None and apply(recorded["patch"], before) == after


def explains(path: str, approved: Sequence[Change], seen: Change, lines: LinesOf) -> bool:
    """Do these changes, which are in the order of approval, add up to `seen`?"""
    if not approved:
        return seen["before"] == seen["after"]
    if [(change["before"], change["after"]) for change in approved] == [(seen["before"], seen["after"])]:
        return True  # the usual case, which needs no file's lines

    def version(content: str | None) -> _Version:
        found = lines(path, content)
        return _Version(content, None if found is None else tuple(found))

    latest = every = [version(seen["before"])]
    for change in in_order(approved):
        # A task may have begun on another's uncommitted work. Its change then includes that, from further back.
        reached = [_applied(change, earlier, version(change["after"])) for earlier in every]
        reached += [same for same in latest if same.content == change["after"]]  # the base made it too
        latest = list(dict.fromkeys(filter(None, reached)))
        every = list(dict.fromkeys([every[0], *latest, *every]))[:_MOST_VERSIONS]
    end = version(seen["after"])
    unnamed = ((end.content or "")[:7] + _UNNAMED, end.lines)
    return any(found.content == end.content or found == unnamed for found in latest)


def in_order(changes: Sequence[Change]) -> list[Change]:
    """One that begins where another ends comes after it, though it may have been approved first."""
    left, ordered = list(changes), []
    while left:
        free = (c for c in left if all(other is c or other["after"] != c["before"] for other in left))
        ordered.append(next(free, left[0]))
        left.remove(ordered[-1])
    return ordered


def mode_after(change: Change, base: str | None) -> str:
    """The file's mode once the change is made on `base`."""
    before, after = ((content or "")[:6] for content in (change["before"], change["after"]))
    return (base or "")[:6] if before == after else after


def edits_of(pairs: Pairs) -> list[list[Edit]]:
    """What git finds changed between each old text and its new one, all in one process."""
    found: list[list[Edit]] = [[] for _ in pairs]
    differing = [number for number, (old, new) in enumerate(pairs) if old != new]
    for number, *spans in re.findall(_HEADER, _diff(pairs, differing)) if differing else ():
        if number:
            edits = found[int(number)]
        else:
            edits.append(Edit(_span(*spans[:2]), _span(*spans[2:])))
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


def _place(
    lines: list[str],
    above: list[str],
    sides: Sequence[list[str]],
    below: list[str],
    floor: int,
    expected: int,
) -> tuple[int, int] | None:
    """Where one side of a hunk stands, and its length: with the most context, then the nearest, then the first."""
    # git merges changes that have one untouched line between them, so one line of context must do.
    for context in range(_CONTEXT, 0, -1):
        head = above[-context:]
        wanted = [([*head, *side, *below[:context]], len(side)) for side in sides]
        earliest, likely = max(0, floor - len(head)), expected - len(head)
        for starts in ([likely] if likely >= earliest else [], range(earliest, len(lines))):
            places = [
                (start + len(head), length)
                for run, length in wanted
                for start in starts
                if lines[start : start + 1] == run[:1] and lines[start : start + len(run)] == run
            ]
            if places:
                return min(places, key=lambda place: abs(place[0] - expected))
    return None


def _applied(change: Change, base: _Version, as_recorded: _Version) -> _Version | None:
    patched = apply(change["patch"], base.lines) if "patch" in change and base.lines else None
    lines = None if patched is None else tuple(patched)
    if base.content == change["before"]:
        return _Version(change["after"], as_recorded.lines or lines)
    if not base.content or not change["before"]:
        return None
    if not change["after"]:
        # Only a version whose blob is unknown may be the one that was deleted.
        return as_recorded if base.content.endswith(_UNNAMED) else None
    mode = mode_after(change, base.content)
    if change["before"][7:] == base.content[7:]:
        return _Version(f"{mode} {change['after'][7:]}", as_recorded.lines or lines)
    if change["before"][7:] == change["after"][7:]:
        return _Version(f"{mode} {base.content[7:]}", base.lines)
    return None if lines is None else _Version(f"{mode} {_UNNAMED}", lines)


def _diff(pairs: Pairs, numbers: list[int]) -> str:
    from pathlib import Path  # `status` never comes here, and these are slow to import
    from tempfile import TemporaryDirectory

    with suppress(OSError), TemporaryDirectory(prefix="arc-") as folder:
        for side, name in enumerate(("old", "new")):
            Path(folder, name).mkdir()
            for number in numbers:
                # The ending keeps a line of the text from passing for a header, or for a line end.
                text = "".join(f"{line} .\n" if line else "\n" for line in pairs[number][side])
                Path(folder, name, str(number)).write_bytes(text.encode(errors="surrogatepass"))
        Git(folder, folder).run(*_DIFF.split(), "old", "new", check=False)  # a difference exits with 1
        return Path(folder, "diff").read_bytes().decode(errors="replace")
    return ""


def _span(start: str, count: str) -> range:
    """For no lines, git names the line before."""
    first = int(start) - (count != "0")
    return range(first, first + int(count or 1))
