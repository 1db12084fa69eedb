"""Locks that the system frees when their holder dies. `status` asks about them, and filelock is slow to import."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arc.model.errors import ArcError
from arc.storage.store import Store

_POLL_SECONDS = 0.05


@contextmanager
def held(store: Store, path: str, while_waiting: Callable[[], object]) -> Iterator[None]:
    """Waits for as long as another holds it, or until `while_waiting` raises."""
    while True:
        with tried(store, path) as got:
            if got:
                yield
                return
        while_waiting()
        time.sleep(_POLL_SECONDS)


@contextmanager
def tried(store: Store, path: str, *, shared: bool = False) -> Iterator[bool]:
    """Holds it if it is free, and says so. Those who only ask take it `shared`, so as not to see each other."""
    real = store.locate_own(path)
    try:
        os.makedirs(os.path.dirname(real), exist_ok=True)
        descriptor = os.open(real, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise _cannot_lock(path, error) from None
    try:
        yield _take(descriptor, path, shared)
    finally:
        os.close(descriptor)


def _take(descriptor: int, path: str, shared: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_NB | (fcntl.LOCK_SH if shared else fcntl.LOCK_EX))
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        raise _cannot_lock(path, error) from None
    return True


def _cannot_lock(path: str, error: OSError) -> ArcError:
    message = f"Cannot lock {path}: {error.strerror}."
    return ArcError("write_failed", message, "Free some space or mend the permissions.")
