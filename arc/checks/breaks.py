"""Tries a break: puts one slip into a file, runs the check that should catch it, and puts the file back.

No interruption loses a byte. The journal is written before the file changes, and removed after it is back. Each
change of the file is one rename.
"""

import json
import os
import posixpath
import re
import signal
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from arc.checks import JOURNAL, break_in_place, raise_if_cancelled
from arc.rules.errors import ArcError
from arc.rules.scope import is_reserved
from arc.rules.shapes import Break, Outcome, Result
from arc.store import LOCAL, Store, lock_held, lock_tried

if TYPE_CHECKING:
    from threading import Event


# Lines of context before and after a break, by which it is recognised in an edited file.
_CONTEXTS = ((3, 3), (1, 1), (1, 0), (0, 1))


class Replacement(NamedTuple):
    original: str
    start: int
    end: int
    new: str

    @classmethod
    def of(cls, change: Break, original: str) -> "Replacement":
        """Raises ValueError, with the cause and the fix."""
        old, new = change["old"].replace("\r\n", "\n"), change["new"].replace("\r\n", "\n")
        if not old:
            raise ValueError("`old` is empty. Give the text to replace.")
        if old == new:
            raise ValueError("`old` and `new` are the same. Make `new` a slip that the check should catch.")
        pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, old.split("\n")))
        places = [match.span(1) for match in re.finditer(f"(?=({pattern}))", original)]
        if not places:
            raise ValueError(f"`old` is not in {change['file']}. Copy it from the file, with its spaces.")
        if len(places) > 1:
            raise ValueError(f"`old` is in {change['file']} {len(places)} times. Add the text around it.")
        if "\r\n" in original:
            new = new.replace("\n", "\r\n")
        return cls(original, *places[0], new)

    @property
    def broken(self) -> str:
        return self.original[: self.start] + self.new + self.original[self.end :]

    def taken_out_of(self, edited: str) -> str | None:
        """The edited text without the break. None if it is not clear where the break is, or if it is there."""
        # Each text gets a line end before it, so that a passage only matches from the start of a line.
        original, broken, edited = "\n" + self.original, "\n" + self.broken, "\n" + edited
        passages = [self._passages(*context) for context in _CONTEXTS]
        telling = [(whole, slip) for whole, slip in passages if slip not in original]
        for whole, slip in telling:
            if _times(slip, broken) == 1 and slip in edited:
                return edited.replace(slip, whole)[1:] if _times(slip, edited) == 1 else None
        is_gone = not any(slip in edited for _, slip in telling)
        if is_gone and any(whole in edited and whole not in broken for whole, _ in passages):
            return edited[1:]
        return None

    def _passages(self, lines_before: int, lines_after: int) -> tuple[str, str]:
        """The lines of the break with their context: as they were, and as the break made them."""
        before = "\n" + "\n".join(self.original[: self.start].split("\n")[-1 - lines_before :])
        after = "".join(re.findall(r".*\n?", self.original[self.end :])[: 1 + lines_after])
        return before + self.original[self.start : self.end] + after, before + self.new + after


def _times(passage: str, text: str) -> int:
    """Unlike `str.count`, it also counts two that share a line end."""
    return len(re.findall(f"(?={re.escape(passage)})", text))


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


def left_behind(store: Store) -> Swap | None:
    """The swap that a killed process left. A record that Arc cannot have written is removed."""
    match store.read_own(JOURNAL):
        case {"file": str(file), "replacement": [str(original), int(start), int(end), str(new)]}:
            return Swap(file, Replacement(original, start, end, new))
    _remove(store, JOURNAL)
    return None


def put_in(store: Store, swap: Swap) -> bool:
    """False if the file cannot be replaced. Either way, `take_out` must follow."""
    path, set_aside = _locate(store, swap.file), store.locate_own(_SET_ASIDE)
    _remove(store, _SET_ASIDE)
    # Renaming this link back needs no free space, and keeps the file's owner and its other links.
    with suppress(OSError):
        os.link(path, set_aside)
    store.save(JOURNAL, json.dumps(swap._asdict()))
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
    for path in (JOURNAL, _SET_ASIDE, _UNFINISHED):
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


_LOCK = f"{LOCAL}/break.lock"


def why_not(store: Store, change: Break) -> str | None:
    """The cause and the fix, if the break cannot be applied."""
    try:
        prepare(store, change)
    except ValueError as error:
        return str(error)
    return None


def attempt(
    store: Store, change: Break, check: Callable[[], Result], cancelled: "Event | None" = None
) -> Outcome:
    """Waits while another break is being tried in this checkout."""

    with lock_held(store, _LOCK, lambda: raise_if_cancelled(cancelled)), unwinding_on_termination():
        _take_out_leftover(store)
        try:
            swap = prepare(store, change)
        except ValueError:
            return "not applied"
        result = None
        try:
            if put_in(store, swap):
                result = check()
        finally:
            stayed_in = take_out(store, swap)
    if result is None or not stayed_in:
        return "not applied"
    if result["exit"] is None:
        return "timed out"
    if result["exit"] == 0:
        return "survived"
    if result.get("did_not_load") or _spoils_python(swap):
        return "did not load"
    return "caught"


def recover(store: Store) -> None:
    """Puts back the file of a break whose process was killed."""
    if break_in_place(store):
        with lock_tried(store, _LOCK) as abandoned:
            if abandoned:
                _take_out_leftover(store)


def _take_out_leftover(store: Store) -> None:
    if swap := left_behind(store):
        take_out(store, swap)


def _spoils_python(swap: Swap) -> bool:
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


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Lets `finally` blocks run before SIGTERM or SIGHUP ends the process. Only the main thread can arrange it."""
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise SystemExit(128 + number)

    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    for number in numbers:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
