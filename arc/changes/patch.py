"""A file's changed lines, kept so that the same change can be recognised on another base.

A patch is made of hashes of lines, so a state never holds a copy of the code. It has one hunk to a line, and
each word of a hunk is a sign (`=` context, `-` removed, `+` added) and a hash.
"""

import hashlib
import re
from base64 import urlsafe_b64encode
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from arc.changes.git import Git
from arc.rules.errors import ArcError
from arc.rules.shapes import Change

TextLines = tuple[str, ...]
_HEADER = re.compile(r"^(?:\+\+\+ \S*new/(\d+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*)$", re.MULTILINE)
# Whatever the user's settings say, a hunk holds only changed lines.
_OPTIONS = "--no-ext-diff --no-textconv --no-color --no-renames --text --unified=0 --inter-hunk-context=0"


class Edit(NamedTuple):
    """Lines of the old text, and the lines of the new one that replace them. Both count from 0."""

    old: range
    new: range


def edits_of(pairs: Sequence[tuple[TextLines, TextLines]]) -> list[list[Edit]]:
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


def _diff(pairs: dict[int, tuple[TextLines, TextLines]]) -> str:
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


_SMALL = 1_000  # lines. difflib's time grows with the number of lines times the number of edits.
Opcode = tuple[str, int, int, int, int]


def opcodes(old: Sequence[str], new: Sequence[str]) -> list[Opcode]:
    """As difflib's `get_opcodes`. Long texts are first cut at lines that they share."""
    anchors = _anchors(old, new) if min(len(old), len(new)) > _SMALL else []
    result: list[Opcode] = []

    def add(tag: str, old_from: int, old_to: int, new_from: int, new_to: int) -> None:
        if result and tag == result[-1][0] == "equal":
            _, old_from, _, new_from, _ = result.pop()
        result.append((tag, old_from, old_to, new_from, new_to))

    i = j = 0
    for next_i, next_j in [*anchors, (len(old), len(new))]:
        if (i, j) != (next_i, next_j):
            for tag, a, b, c, d in SequenceMatcher(None, old[i:next_i], new[j:next_j]).get_opcodes():
                add(tag, i + a, i + b, j + c, j + d)
        if next_i < len(old):
            add("equal", next_i, next_i + 1, next_j, next_j + 1)
        i, j = next_i + 1, next_j + 1
    return result


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Of the lines that occur equally often in both, the most that are in the same order."""
    places: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((old, new)):
        for number, line in enumerate(lines):
            places[line][side].append(number)
    pairs = sorted(p for a, b in places.values() if len(a) == len(b) for p in zip(a, b, strict=True))

    ends: list[tuple[int, int]] = []  # for each length, the run of that length that ends soonest
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (earlier := previous[run[-1]]):
        run.append(earlier)
    return run[::-1]


_MOST_VERSIONS = 64
_UNNAMED = "?"  # in place of the blob of a version that a patch produced


class _Version(NamedTuple):
    content: str | None
    lines: tuple[str, ...] | None


def explains(
    approved: Sequence[Change], seen: Change, lines: Callable[[str | None], list[str] | None]
) -> bool:
    """`approved` is in the order of approval, and `lines` gives a content's line hashes."""

    def version(content: str | None) -> _Version:
        found = lines(content)
        return _Version(content, None if found is None else tuple(found))

    latest = every = [version(seen["before"])]
    for change in in_order(approved):
        # A task may have begun on another's uncommitted work. Its change then includes that, from further back.
        reached = [_applied(change, earlier, version(change["after"])) for earlier in every]
        reached += [
            earlier for earlier in latest if earlier.content == change["after"]
        ]  # the base made it too
        latest = list(dict.fromkeys(filter(None, reached)))
        every = list(dict.fromkeys([every[0], *latest, *every]))[:_MOST_VERSIONS]
    end = version(seen["after"])
    return any(
        found.content == end.content or found == ((end.content or "")[:7] + _UNNAMED, end.lines)
        for found in latest
    )


def in_order(changes: Sequence[Change]) -> list[Change]:
    """One that begins where another ends comes after it, though it may have been approved first."""
    left, ordered = list(changes), []
    while left:
        free = (c for c in left if all(other is c or other["after"] != c["before"] for other in left))
        ordered.append(next(free, left[0]))
        left.remove(ordered[-1])
    return ordered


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


_CONTEXT = 3
_EDGE = "^"  # stands before the first line and after the last, so that a hunk can be tied to either end
_HUNK = r"(\d{1,9})((?: =\S+)+)((?: -\S+)*)((?: \+\S+)*)((?: =\S+)*)"


def line_hashes(content: bytes) -> list[str]:
    lines = content.replace(b"\r\n", b"\n").split(b"\n")
    return [urlsafe_b64encode(hashlib.sha256(line).digest()[:12]).decode() for line in lines]


def make(before: Sequence[str], after: Sequence[str]) -> str:
    # `status` makes no patch, and difflib is slow to import

    old, new = [_EDGE, *before, _EDGE], [_EDGE, *after, _EDGE]
    hunks = []
    for tag, old_from, old_to, new_from, new_to in opcodes(old, new):
        if tag != "equal":
            # Context above is from the new side, because earlier hunks have been applied by then.
            words = [f"={line}" for line in new[max(0, new_from - _CONTEXT) : new_from]]
            words += [f"-{line}" for line in old[old_from:old_to]]
            words += [f"+{line}" for line in new[new_from:new_to]]
            words += [f"={line}" for line in old[old_to : old_to + _CONTEXT]]
            hunks.append(" ".join([str(old_from), *words]))
    return "\n".join(hunks)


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


LinesOf = Callable[[str, str | None], list[str] | None]
"""Gives the line hashes of a path's content, or None if it has none or is too large."""


def mode_after(change: Change, base: str | None) -> str:
    """The file's mode once the change is made on `base`."""
    before, after = ((content or "")[:6] for content in (change["before"], change["after"]))
    return (base or "")[:6] if before == after else after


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
