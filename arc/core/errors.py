"""The one error type."""


class ArcError(Exception):
    """A refusal: a stable `code`, a `message` with the cause, and a `hint` with what to do next."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"
