"""What a run of a check tells."""

import re
from typing import Literal, NotRequired, TypedDict

from arc.model.text import count, some

_FAILED_TEST = (
    r"^ *(?:FAILED|FAIL:|ERROR:|--- FAIL:|not ok \d+ -|[✖✘●×]|Failed|rspec|----) +"
    r"(?!failing tests|\()(.+?)(?: - | \(| \[|$)"
)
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


def what_failed(result: Result) -> str:
    """In few words that stay the same for as long as the same things fail."""
    names = sorted(set(re.findall(_FAILED_TEST, result["output"], re.MULTILINE)))
    failed = result["counts"]["failed"] if "counts" in result else 0
    if failed or names:
        return ": ".join(filter(None, [count(failed, "test") if failed else "", some(names, 3)]))
    return re.sub(r"\W*(?:in )?\b\d[\d.]* ?(?:ms|s|seconds)\b\W*", " ", result.get("last_line", "")).strip()
