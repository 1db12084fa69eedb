"""The one error type."""

from collections.abc import Sequence
from typing import TypedDict

from arc.model.codes import ErrorCode, FailureCode


class Problem(TypedDict):
    """An error as data."""

    code: ErrorCode | FailureCode
    message: str
    hint: str


class ArcError(Exception):
    """A refusal: a stable `code`, a `message` with the cause, and a `hint` with what to do next."""

    def __init__(self, code: ErrorCode, message: str, hint: str, failures: Sequence[Problem] = ()) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint
        self.failures = list(failures)
        """Of `check`: each failure, with its own code."""

    def as_problem(self) -> Problem:
        return {"code": self.code, "message": self.message, "hint": self.hint}

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"
