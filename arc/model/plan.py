"""What a plan and a review say to the engine.

An optional key is left out unless it is set, so that a plan reads the same as it did in an earlier release.
"""

from typing import NotRequired, TypedDict


class Criterion(TypedDict):
    id: str
    text: str
    check: str | None
    keeps: NotRequired[bool]


class Step(TypedDict):
    id: str
    text: str
    files: list[str]
    covers: list[str]
    needs: list[str]


class Retirement(TypedDict):
    promise: str
    why: str


class Plan(TypedDict):
    criteria: list[Criterion]
    steps: list[Step]
    docs: list[str]
    retires: NotRequired[list[Retirement]]


class Break(TypedDict):
    """One replacement in one file, which makes a criterion false."""

    file: str
    old: str
    new: str


Verdict = TypedDict("Verdict", {"id": str, "met": bool, "why": str, "break": NotRequired[Break]})


class Review(TypedDict):
    verdicts: list[Verdict]
    open_findings: list[str]
