"""Stopping checks from another thread."""

from typing import TYPE_CHECKING

from arc.model.errors import ArcError

if TYPE_CHECKING:
    from threading import Event


def raise_if_cancelled(cancelled: "Event | None") -> None:
    if cancelled is not None and cancelled.is_set():
        raise ArcError("cancelled", "The checks were cancelled.", "Run `arc verify` to start them again.")
