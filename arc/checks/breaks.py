"""Tries a break: puts one slip into a file, runs the check that should catch it, and puts the file back.

Every command imports this module for `recover`, so what only `attempt` needs is imported late.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from arc.checks import locks, swapping
from arc.checks.cancelling import raise_if_cancelled
from arc.model.plan import Break
from arc.model.results import Outcome, Result
from arc.storage.store import LOCAL, Store

if TYPE_CHECKING:
    from threading import Event

_LOCK = f"{LOCAL}/break.lock"


def why_not(store: Store, change: Break) -> str | None:
    """The cause and the fix, if the break cannot be applied."""
    try:
        swapping.prepare(store, change)
    except ValueError as error:
        return str(error)
    return None


def attempt(
    store: Store, change: Break, check: Callable[[], Result], cancelled: "Event | None" = None
) -> Outcome:
    """Waits while another break is being tried in this checkout."""
    from arc.checks.signals import unwinding_on_termination

    with locks.held(store, _LOCK, lambda: raise_if_cancelled(cancelled)), unwinding_on_termination():
        _take_out_leftover(store)
        try:
            swap = swapping.prepare(store, change)
        except ValueError:
            return "not applied"
        result = None
        try:
            if swapping.put_in(store, swap):
                result = check()
        finally:
            stayed_in = swapping.take_out(store, swap)
    if result is None or not stayed_in:
        return "not applied"
    if result["exit"] is None:
        return "timed out"
    if result["exit"] == 0:
        return "survived"
    if result.get("did_not_load") or _spoils_python(swap):
        return "did not load"
    return "caught"


def in_progress(store: Store) -> bool:
    """A file may hold a break now, so the work tree is not the task's work."""
    return os.path.lexists(os.path.join(store.root, swapping.RECORD))


def recover(store: Store) -> None:
    """Puts back the file of a break whose process was killed."""
    if in_progress(store):
        with locks.tried(store, _LOCK) as abandoned:
            if abandoned:
                _take_out_leftover(store)


def _take_out_leftover(store: Store) -> None:
    if swap := swapping.recorded(store):
        swapping.take_out(store, swap)


def _spoils_python(swap: swapping.Swap) -> bool:
    """A test that starts the program as a process fails on a syntax error just as it would on its merits."""
    replacement = swap.replacement
    return swap.file.endswith(".py") and _parses(replacement.original) and not _parses(replacement.broken)


def _parses(python: str) -> bool:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(python.encode(errors="surrogateescape"))
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True
