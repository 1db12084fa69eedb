"""A file's changed lines, kept so that the same change can be recognised on another base.

A patch is made of hashes of lines, so a state never holds a copy of the code. It has one hunk to a line, and
each word of a hunk is a sign (`=` context, `-` removed, `+` added) and a hash.
"""

import hashlib
import re
from base64 import urlsafe_b64encode
from collections.abc import Sequence

_CONTEXT = 3
_EDGE = "^"  # stands before the first line and after the last, so that a hunk can be tied to either end
_HUNK = r"(\d{1,9})((?: =\S+)+)((?: -\S+)*)((?: \+\S+)*)((?: =\S+)*)"


def line_hashes(content: bytes) -> list[str]:
    lines = content.replace(b"\r\n", b"\n").split(b"\n")
    return [urlsafe_b64encode(hashlib.sha256(line).digest()[:12]).decode() for line in lines]


def make(before: Sequence[str], after: Sequence[str]) -> str:
    from arc.changes.edits import opcodes  # `status` makes no patch, and difflib is slow to import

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
