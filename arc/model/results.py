"""What a run of a check tells."""

from typing import Literal, NotRequired, TypedDict

Outcome = Literal["caught", "survived", "did not load", "timed out", "not applied"]
"""Of trying a break. Only `caught` shows that the check can fail."""


class Counts(TypedDict):
    """Of tests, from the runner's closing lines."""

    passed: int
    failed: int
    skipped: int


class Result(TypedDict):
    """One run of one check. `exit` is None if it ran out of time."""

    ids: list[str]
    command: str
    exit: int | None
    seconds: float
    output: str
    """Which tests failed, and why. Empty if the check passed."""
    counts: NotRequired[Counts]
    last_line: NotRequired[str]
    """In place of `counts`, for a runner that Arc does not know."""
    did_not_load: NotRequired[bool]
    """It failed before any test could, as with a syntax error or a missing command."""
