"""Which steps can be worked on side by side."""

from collections.abc import Collection, Sequence

from arc.model.patterns import overlap
from arc.model.plan import Step


def next_wave(steps: Sequence[Step], done: Collection[str]) -> list[Step]:
    """The steps whose needs are met and that share no file."""
    wave: list[Step] = []
    for step in steps:
        ready = step["id"] not in done and all(need in done for need in step["needs"])
        if ready and not any(overlap(step["files"], other["files"]) for other in wave):
            wave.append(step)
    return wave


def waves(steps: Sequence[Step]) -> list[list[Step]]:
    result: list[list[Step]] = []
    done: set[str] = set()
    while wave := next_wave(steps, done):
        result.append(wave)
        done.update(step["id"] for step in wave)
    return result
