"""Swaps a file for its broken version and back, so that no interruption loses a byte.

The record is written before the file changes, and removed after it is back. Each change of the file is one rename.
The caller holds the lock on breaks.
"""

import json
import os
import posixpath
import stat
import time
from contextlib import suppress
from typing import NamedTuple, NoReturn

from arc.checks.replacement import Replacement
from arc.model.errors import ArcError
from arc.model.plan import Break
from arc.model.scope import is_reserved
from arc.storage.store import LOCAL, Store

RECORD = f"{LOCAL}/break.json"
_SET_ASIDE = f"{LOCAL}/break.original"
_UNFINISHED = f"{LOCAL}/break.tmp"
_FILE_BYTES = 2 * 1024 * 1024
_STAMP_AHEAD_SECONDS = 5


class Swap(NamedTuple):
    file: str
    replacement: Replacement


def prepare(store: Store, change: Break) -> Swap:
    """Raises ValueError, with the cause and the fix, for a break that cannot be applied."""
    file = posixpath.normpath(change["file"].strip().replace("\\", "/"))
    text = _read(_locate(store, file))
    if text is None:
        raise ValueError(f"{file} is not a file that Arc can read. Give a path from the project's root.")
    if len(text) > _FILE_BYTES:
        raise ValueError(f"{file} is larger than {_FILE_BYTES // 2**20} MB. Break a smaller file.")
    change["new"].encode()  # half a surrogate pair, from an escape in YAML, raises a ValueError too
    return Swap(file, Replacement.of(change, text))


def recorded(store: Store) -> Swap | None:
    """The swap that a killed process left. A record that Arc cannot have written is removed."""
    match store.read_own(RECORD):
        case {"file": str(file), "replacement": [str(original), int(start), int(end), str(new)]}:
            return Swap(file, Replacement(original, start, end, new))
    _remove(store, RECORD)
    return None


def put_in(store: Store, swap: Swap) -> bool:
    """False if the file cannot be replaced. Either way, `take_out` must follow."""
    path, set_aside = _locate(store, swap.file), store.locate_own(_SET_ASIDE)
    _remove(store, _SET_ASIDE)
    # Renaming this link back needs no free space, and keeps the file's owner and its other links.
    with suppress(OSError):
        os.link(path, set_aside)
    store.save(RECORD, json.dumps(swap._asdict()))
    try:
        if not os.path.exists(set_aside):  # a file system without hard links
            os.replace(_written(store, swap.replacement.original), set_aside)
        return _replace(path, swap.replacement.original, _written(store, swap.replacement.broken))
    except OSError:
        return False


def take_out(store: Store, swap: Swap) -> bool:
    """False if the break was not in the file any more."""
    try:
        was_there = _restore(store, swap)
    except OSError as error:
        message = f"{swap.file} still holds a break, since Arc cannot write it: {error.strerror}."
        hint = "Free some space or mend the permissions. Arc's next command then puts the file back."
        raise ArcError("write_failed", message, hint) from None
    _forget(store)
    return was_there


def _restore(store: Store, swap: Swap) -> bool:
    replacement = swap.replacement
    try:
        path = _locate(store, swap.file)
    except ValueError:
        _give_up(store, swap)
    while (present := _read(path)) != replacement.original:
        if present == replacement.broken:
            with suppress(OSError):  # the check may have deleted it, as `git clean -x` does
                if _replace(path, present, store.locate_own(_SET_ASIDE)):
                    return True
            restored: str | None = replacement.original
        elif present is None or len(present) > _FILE_BYTES * 2:
            restored = None
        else:
            restored = replacement.taken_out_of(present)
        if present is None or restored is None:
            _give_up(store, swap)
        if restored == present:
            return False
        if _replace(path, present, _written(store, restored)):
            return True
    return False


def _give_up(store: Store, swap: Swap) -> NoReturn:
    kept = f"{LOCAL}/{posixpath.basename(swap.file)[-60:]}.{os.urandom(4).hex()}.orig"
    source = store.locate_own(_SET_ASIDE)
    if _read(source) != swap.replacement.original:
        source = _written(store, swap.replacement.original)
    os.replace(source, store.locate_own(kept))
    _forget(store)
    replacement = swap.replacement
    old, new = replacement.original[replacement.start : replacement.end], replacement.new
    message = (
        f"{swap.file} was changed while Arc was trying a break in it, and may still hold the break: "
        f"{new[:200]!r} in place of {old[:200]!r}."
    )
    hint = f"Arc kept your change. The file from before the break is {kept}: compare the two."
    raise ArcError("break_conflict", message, hint)


def _forget(store: Store) -> None:
    for path in (RECORD, _SET_ASIDE, _UNFINISHED):
        _remove(store, path)


def _replace(path: str, expected: str, source: str) -> bool:
    """False, with nothing changed, if the file no longer holds what is expected.

    The new file is dated in a later second than all that was made from the old one. Else Python, which knows a
    source by its size and the second of its change, would run a stale .pyc, and make would not rebuild.
    """
    status, now = os.stat(path), time.time()
    stamp = int(now) + 1
    if now < status.st_mtime < now + _STAMP_AHEAD_SECONDS:
        stamp = int(status.st_mtime) + 1
    os.chmod(source, stat.S_IMODE(status.st_mode))
    os.utime(source, (stamp, stamp))
    if _read(path) != expected:
        return False
    os.replace(source, path)
    wait_until(stamp)
    return True


def wait_until(moment: float) -> None:
    """Build tools complain of a file from the future."""
    time.sleep(max(moment - time.time(), 0))


def _written(store: Store, text: str) -> str:
    _remove(store, _UNFINISHED)
    path = store.locate_own(_UNFINISHED)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "xb") as file:
        file.write(text.encode(errors="surrogateescape"))
        file.flush()
        os.fsync(file.fileno())
    return path


def _read(path: str) -> str | None:
    """With every byte kept, whatever the encoding."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            return None
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
            return file.read(_FILE_BYTES * 2 + 1)
    except OSError:
        return None


def _locate(store: Store, file: str) -> str:
    if os.path.isabs(file) or file.split("/")[0] == "..":
        raise ValueError(f"{file} is outside the project. Give a path from the project's root.")
    if is_reserved(file):
        raise ValueError(f"{file} belongs to Arc or git. Break the code that the criterion is about.")
    try:
        return store.locate_own(file)
    except ArcError:
        raise ValueError(f"{file} is a link, or is reached through one. Name the real file.") from None


def _remove(store: Store, path: str) -> None:
    with suppress(OSError):
        os.remove(os.path.join(store.locate_own(LOCAL), posixpath.basename(path)))
