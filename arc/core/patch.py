"""A file's changed lines, kept so that the same change can be recognised on another base.

A patch is made of hashes of lines, so a state never holds a copy of the code. It has one hunk to a line, and
each word of a hunk is a sign (`=` context, `-` removed, `+` added) and a hash.
"""

import hashlib
import re
from base64 import urlsafe_b64encode
from collections.abc import Sequence

from arc.core.edits import opcodes

_CONTEXT = 3
_EDGE = "^"  # stands before the first line and after the last, so that a hunk can be tied to either end


def line_hashes(content: bytes) -> list[str]:
    lines = content.replace(b"\r\n", b"\n").split(b"\n")
    return [urlsafe_b64encode(hashlib.sha256(line).digest()[:12]).decode() for line in lines]


def make(before: Sequence[str], after: Sequence[str]) -> str:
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
    """The lines after the patch, or None if a hunk has no place in `base`."""
    lines = [_EDGE, *base, _EDGE]
    floor = shift = 0
    for hunk in patch.splitlines():
        line_number, above, removed, added, below = _parts(hunk)
        at = _place(lines, above, removed, below, floor, line_number + shift)
        if at is None:
            return None
        lines[at : at + len(removed)] = added
        floor = at + len(added)
        shift = floor - line_number - len(removed)
    return lines[1:-1]


def is_in(patch: str, content: Sequence[str]) -> bool:
    """Has the patch been applied to this already?"""
    lines, hunks = [_EDGE, *content, _EDGE], map(_parts, patch.splitlines())
    return all(
        _place(lines, above, added, below[:1], 0, 0) is not None for _, above, _, added, below in hunks
    )


def _parts(hunk: str) -> tuple[int, list[str], list[str], list[str], list[str]]:
    """The line number; then the lines above, removed, added and below."""
    match = re.fullmatch(r"(\d{1,9})((?: =\S+)+)((?: -\S+)*)((?: \+\S+)*)((?: =\S+)*)", hunk)
    if not match:  # not one of ours, so it fits nowhere
        return 0, [""], [], [], []
    above, removed, added, below = ([word[1:] for word in part.split()] for part in match.groups()[1:])
    return int(match[1]), above, removed, added, below


def _place(
    lines: list[str], above: list[str], removed: list[str], below: list[str], floor: int, expected: int
) -> int | None:
    # git merges changes that have one untouched line between them, so one line of context must do.
    for context in range(_CONTEXT, 0, -1):
        head = above[-context:]
        wanted = [*head, *removed, *below[:context]]
        start = expected - len(head)
        if expected >= floor and start >= 0 and lines[start : start + len(wanted)] == wanted:
            return expected
        places = [
            i + len(head)
            for i in range(max(0, floor - len(head)), len(lines))
            if lines[i] == wanted[0] and lines[i : i + len(wanted)] == wanted
        ]
        if places:
            return min(places, key=lambda place: abs(place - expected))
    return None
