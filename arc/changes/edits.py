"""Which lines of two texts differ, in good time even for a regenerated lock file."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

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
