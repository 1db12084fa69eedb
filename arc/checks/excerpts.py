"""Shortens a failed check's output, and keeps which tests failed and why."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from arc.checks.runners import LOAD_ERRORS, NOISE, RUNNERS

_FIRST_REASON_LINES = 7
_LATER_REASON_LINES = 4
_SHORTEST_LINE_BYTES = 100
_LINES_AT_EACH_END = 15_000


def excerpt(output: str, size: int) -> str:
    """At most `size` bytes: the lines that matter most, in their own order."""
    if len(output.encode()) <= size:
        return output
    longest = min(max(size // 4, _SHORTEST_LINE_BYTES), size)
    noise = re.compile("|".join(NOISE))
    lines = output.split("\n")
    del lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    lines = [_without_rules(line) for line in lines if not noise.match(line)]
    shown = [clipped(line, longest) for line in lines]
    chosen: set[int] = set()
    room = size + 1  # the last line has no line end
    for group in _by_importance(lines):
        new = set(group) - chosen
        cost = sum(len(shown[number].encode()) + 1 for number in new)
        if cost <= room:
            chosen |= new
            room -= cost
    for number in reversed(range(len(lines))):  # what room is left goes to the end of the output
        if number not in chosen:
            room -= len(shown[number].encode()) + 1
            if room < 0:
                break
            chosen.add(number)
    return "\n".join(shown[number] for number in sorted(chosen))


def clipped(line: str, size: int) -> str:
    """At most `size` bytes, from both ends."""
    content, room = line.encode(), size - len("…".encode())
    if len(content) <= size:
        return line
    if room <= 0:
        return ""
    start, end = content[: room * 2 // 3], content[room * 2 // 3 - room :]
    return f"{start.decode(errors='ignore')}…{end.decode(errors='ignore')}"


def _without_rules(line: str) -> str:
    return re.sub(r"([-=_⎯!])\1{4,}", r"\1\1\1\1", line).rstrip()


def _by_importance(lines: list[str]) -> Iterator[list[int]]:
    """Groups of line numbers. A group is shown whole or not at all, so no name comes without its reason."""
    text = "\n".join(lines)
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def numbers(pattern: str) -> list[int]:
        return [bisect_right(starts, match.start()) - 1 for match in re.finditer(pattern, text, re.MULTILINE)]

    reasons = {number: runner.reason for runner in RUNNERS.values() for number in numbers(runner.heading)}
    load_errors = sorted(number for error in LOAD_ERRORS for number in numbers(error))
    reasons = reasons or dict.fromkeys(load_errors, "")
    summaries = [number for runner in RUNNERS.values() for number in numbers(runner.summary)]
    failures = [
        [start, *(number for number in range(start + 1, end) if re.match(reasons[start], lines[number]))]
        for start, end in pairwise(sorted({*reasons, *summaries, len(lines)}))
        if start in reasons
    ]
    explained = [failure for failure in failures if len(failure) > 1]
    for first in explained[:1]:
        yield from ([number] for number in first[: 1 + _FIRST_REASON_LINES])
    yield load_errors[:1]
    yield summaries[-1:]
    yield from (failure[: 1 + _LATER_REASON_LINES] for failure in explained)
    yield from (failure for failure in failures if len(failure) == 1)
    for first in explained[:1]:
        yield from ([number] for number in first)
