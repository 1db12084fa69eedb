"""Puts other contents in place for one run, a break or the old tests, and always puts the true files back.

The journal is written before a file changes, and each change is one rename. If Arc is killed, a second process puts
the files back at once; if that one dies too, Arc's next command does. What git took a copy of meanwhile is watched
until it is gone.
"""

import hashlib
import json
import os
import posixpath
import re
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import NamedTuple

from arc.checks import JOURNAL, WATCHED, raise_if_cancelled
from arc.rules.errors import ArcError
from arc.rules.scope import is_reserved
from arc.rules.shapes import Break, Outcome, Result
from arc.store import LOCAL, Store
from arc.store.git import ask_git, run_git, upward

_LOCK = f"{LOCAL}/break.lock"
_UNFINISHED = f"{LOCAL}/break.tmp"
_FILE_BYTES = 2 * 1024 * 1024
_STAMP_AHEAD_SECONDS = 5
_BYTES = "latin-1"  # one character to a byte, so that the journal can hold any file
# Arc holds this program's input open, so `read` returns only if Arc is killed.
_STANDBY = """
import sys
sys.stdin.read()
sys.path[:] = sys.argv[2:]
from arc.checks import breaks
breaks.take_over(sys.argv[1])
"""


class Swap(NamedTuple):
    """One file. A content of None means that it is absent."""

    file: str
    true: str | None
    planted: str | None
    mode: int
    new_folders: int
    """How many of the folders above it are made for it."""
    in_git_before: list[str]
    """Digests of the versions that git held already, which Arc's swap cannot have reached."""
    branch: str

    @property
    def original(self) -> str:
        """Where the true file is set aside."""
        return f"{LOCAL}/{posixpath.basename(self.file)[-60:]}.{_digest(f'{self.file}{self.true}')}.orig"


def attempt(
    store: Store, change: Break, check: Callable[[], Result], cancelled: threading.Event | None = None
) -> Outcome:
    try:
        file, true, broken = _applied(store, change)
        with in_place(store, {file: broken}, cancelled) as stayed:
            result = check()
            if not stayed():
                return "not applied"
    except ValueError:
        return "not applied"
    if result["exit"] is None:
        return "timed out"
    if result["exit"] == 0:
        return "survived"
    # A test that starts the program as a process fails on a syntax error just as it would on its merits.
    is_spoiled = file.endswith(".py") and _parses(true) and not _parses(broken)
    return "did not load" if is_spoiled or result.get("did_not_load") or result.get("crashed") else "caught"


def why_not(store: Store, change: Break) -> str | None:
    """The cause and the fix, if the break cannot be applied."""
    try:
        _applied(store, change)
    except ValueError as error:
        return str(error)
    return None


@contextmanager
def in_place(
    store: Store,
    contents: Mapping[str, bytes | None],
    cancelled: threading.Event | None = None,
    *,
    executable: Collection[str] = (),
) -> Iterator[Callable[[], bool]]:
    """`with in_place(store, {path: content}) as stayed:` runs its block with those contents; None means absent.

    A path is from the project's root, and need not exist. Inside the block, `stayed()` says whether all are still in
    place. ValueError on entry, with the cause: a path is a link, a folder or unwritable, and nothing is changed.
    `break_conflict` on exit: a file was edited meanwhile in a way that Arc cannot undo the swap in.
    """
    with store.lock(_LOCK, lambda: raise_if_cancelled(cancelled)), _unwinding_on_termination():
        _settle(store, _load(store, JOURNAL))
        swaps = _swaps(store, contents)
        with _standby(store):
            store.save(JOURNAL, json.dumps({"swaps": swaps}))
            try:
                _put_in(store, swaps, executable)
                yield lambda: all(
                    _may_hold(swap, _read(os.path.join(store.root, swap.file))) for swap in swaps
                )
            finally:
                _, in_doubt = _settle(store, swaps)
    if conflicts := [_conflict(swap) for swap in swaps if swap in in_doubt]:
        raise ArcError("break_conflict", "\n".join(conflicts), f"Then delete {WATCHED}.")


def recover(store: Store) -> list[str]:
    """Takes out what a killed run left or git brought back. Returns what the user must be told, each time."""
    with store.lock_if_free(_LOCK) as nothing_runs:
        return _settle(store, _load(store, JOURNAL))[0] if nothing_runs else []


def take_over(root: str) -> None:
    """What the standby process does. The killed one may not have let go of the lock yet."""
    store = Store(root)
    with store.lock(_LOCK):
        _settle(store, _load(store, JOURNAL))


def _applied(store: Store, change: Break) -> tuple[str, bytes, bytes]:
    """The file, as it is and with the break. Raises ValueError, with the cause and the fix."""
    file = posixpath.normpath(change["file"].strip().replace("\\", "/"))
    path = _locate(store, file)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise ValueError(f"{file} is not a file that Arc can read. Give a path from the project's root.")
    true = store.read(file, _FILE_BYTES) or b""
    if len(true) > _FILE_BYTES:
        raise ValueError(f"{file} is larger than {_FILE_BYTES // 2**20} MB. Break a smaller file.")
    # Half a surrogate pair, from an escape in YAML, raises a ValueError too.
    old, new = (text.replace("\r\n", "\n").encode() for text in (change["old"], change["new"]))
    if not old:
        raise ValueError("`old` is empty. Give the text to replace.")
    if old == new:
        raise ValueError("`old` and `new` are the same. Make `new` a slip that the check should catch.")
    pattern = rb"(?:\r\n|(?<!\r)\n)".join(map(re.escape, old.split(b"\n")))
    places = [match.span(1) for match in re.finditer(b"(?=(%b))" % pattern, true)]
    if not places:
        raise ValueError(f"`old` is not in {file}. Copy it from the file, with its spaces.")
    if len(places) > 1:
        raise ValueError(f"`old` is in {file} {len(places)} times. Add the text around it.")
    if b"\r\n" in true:
        new = new.replace(b"\n", b"\r\n")
    start, end = places[0]
    return file, true, true[:start] + new + true[end:]


def _parses(python: bytes) -> bool:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(python)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def _swaps(store: Store, contents: Mapping[str, bytes | None]) -> list[Swap]:
    # Other branches too: to check one out later does not bring a fault back.
    places = [*_places(store), *_ask(store, "rev-parse", "--branches")]
    branch = "".join(_ask(store, "symbolic-ref", "-q", "HEAD")) or "HEAD"
    swaps = []
    for file, content in contents.items():
        path, planted = _locate(store, file), None if content is None else content.decode(_BYTES)
        true = _read(path)
        if true is None and os.path.lexists(path):
            raise ValueError(f"{file} is not a file that Arc can read.")
        if true != planted:
            mode = 0o644 if true is None else stat.S_IMODE(os.stat(path).st_mode)
            new_folders = sum(not os.path.isdir(folder) for folder in upward(os.path.dirname(path)))
            before = sorted(set(map(_digest, _versions(store, file, places))))
            swaps.append(Swap(file, true, planted, mode, new_folders, before, branch))
    return swaps


def _put_in(store: Store, swaps: list[Swap], executable: Collection[str]) -> None:
    for swap in swaps:
        path, mode = _locate(store, swap.file), 0o755 if swap.file in executable else swap.mode
        # Renaming this link back needs no free space, and keeps the file's owner and its other links.
        store.discard(swap.original)
        with suppress(OSError):
            os.link(path, store.locate_own(swap.original))
        try:
            _set_aside(store, swap)
            if not _replace(path, swap.true, _written(store, swap.planted), mode):
                raise ValueError(f"{swap.file} is being changed.")
        except OSError as error:
            raise ValueError(f"Cannot replace {swap.file}: {error.strerror}.") from None
    wait_for_next_second()


def _settle(store: Store, swaps: list[Swap]) -> tuple[list[str], list[Swap]]:
    """Puts back these files and the watched ones. Returns the warnings, and the swaps that it could not undo."""
    watched = _load(store, WATCHED)
    known = [*swaps, *(swap for swap in watched if swap not in swaps)]
    in_doubt = [swap for swap in known if not _put_back(store, swap)]
    warnings, kept = [], []
    for swap in known:
        if warning := _copy_in_git(store, swap) or (swap in in_doubt and _conflict(swap)):
            warnings.append(f"{warning} To end this warning, delete {WATCHED}.")
            kept.append(swap)
    if kept and kept != watched:
        store.save(WATCHED, json.dumps({"swaps": kept}))
    done = [swap.original for swap in known if swap not in in_doubt]
    for path in (*done, *([] if kept else [WATCHED]), _UNFINISHED, JOURNAL):
        store.discard(path)
    if swaps:
        wait_for_next_second()
    return warnings, in_doubt


def _put_back(store: Store, swap: Swap) -> bool:
    """False if the file may still hold what was planted. The true one is then kept for the user to compare."""
    try:
        path = _locate(store, swap.file)
        while (present := _read(path)) != swap.true:
            if present == swap.planted:
                _replace(path, present, _set_aside(store, swap), swap.mode)
            elif present is not None and _digest(present) in swap.in_git_before:
                break  # as after `git stash`
            elif (merged := _without(swap, present)) is None:
                _set_aside(store, swap)
                return False
            elif merged == present or _replace(path, present, _written(store, merged), os.stat(path).st_mode):
                break
    except ValueError:  # a link has taken its place, or the journal came with a clone and leads outside
        return False
    except OSError as error:
        message = (
            f"{swap.file} still holds a break or an old test, since Arc cannot write it: {error.strerror}."
        )
        hint = "Free some space or mend the permissions. Arc's next command then puts the file back."
        raise ArcError("write_failed", message, hint) from None
    with suppress(OSError):
        for folder in upward(os.path.dirname(path))[: swap.new_folders]:
            os.rmdir(folder)
    return True


def _set_aside(store: Store, swap: Swap) -> str | None:
    """The true file's copy. It is written if there are no hard links, or if `git clean -x` took it."""
    if swap.true is None:
        return None
    if _read(store.locate_own(swap.original)) != swap.true:
        store.write(swap.original, swap.true.encode(_BYTES), via=LOCAL)
    return store.locate_own(swap.original)


def _may_hold(swap: Swap, version: str | None) -> bool:
    return version == swap.planted or (version != swap.true and _without(swap, version) != version)


def _without(swap: Swap, edited: str | None) -> str | None:
    """An edited version, with the swap undone in it. None if the edit touches the same lines."""
    if edited is None or swap.planted is None or swap.true is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        versions = {"edited": edited, "planted": swap.planted, "true": swap.true}
        for name, content in versions.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(content.encode(_BYTES))
        with suppress(ArcError):
            conflicts, merged, _ = run_git(folder, ["merge-file", "-p", *versions], b"", {})
            return None if conflicts else merged.decode(_BYTES)
    return None


def _conflict(swap: Swap) -> str:
    before = (
        "It did not exist before."
        if swap.true is None
        else f"Compare it with the true file, {swap.original}."
    )
    return f"{swap.file} was changed while Arc had a break or an old test in it, and may still hold that. {before}"


def _copy_in_git(store: Store, swap: Swap) -> str | None:
    """The warning, if git took the file while it held what was planted."""
    places = {swap.branch: f"The last commit on {swap.branch.removeprefix('refs/heads/')}", **_places(store)}
    as_in_git = swap._replace(true=_with_lf(swap.true), planted=_with_lf(swap.planted))
    for place, version in zip(places.values(), _versions(store, swap.file, list(places)), strict=True):
        if _digest(version) not in swap.in_git_before and _may_hold(as_in_git, version):
            return (
                f"{place} took {swap.file} while Arc had a break or an old test in it. "
                "Arc takes that out of your work tree whenever it is there: commit the file after that."
            )
    return None


def _places(store: Store) -> dict[str, str]:
    """Where git may take a copy of the work tree. A stash's third parent has its untracked files."""
    stashes = _ask(store, "rev-list", "--walk-reflogs", "refs/stash", "--")
    in_stashes = {stash + parent: "A stash" for stash in stashes for parent in ("", "^3")}
    return {"HEAD": "The last commit", "": "Git's index", **in_stashes}


def _versions(store: Store, file: str, places: list[str]) -> list[str | None]:
    names = os.fsencode("".join(f"{place}:./{file}\n" for place in places))
    answer, versions = BytesIO(ask_git(store.root, "cat-file", "--batch", stdin=names)), []
    for _ in places:
        found = re.fullmatch(rb"\w+ \w+ (\d+)\n", answer.readline())
        versions.append(_with_lf(answer.read(int(found[1]) + 1)[:-1].decode(_BYTES)) if found else None)
    return versions


def _ask(store: Store, *arguments: str) -> list[str]:
    return os.fsdecode(ask_git(store.root, *arguments)).split()


def _with_lf(content: str | None) -> str | None:
    return content and content.replace("\r\n", "\n")


def _digest(content: str | None) -> str:
    return hashlib.sha256(ascii(_with_lf(content)).encode()).hexdigest()[:12]


def _load(store: Store, journal: str) -> list[Swap]:
    with suppress(ValueError, TypeError, OSError):  # there is none, or Arc did not write it
        match json.loads(_read(store.locate_own(journal)) or ""):
            case {"swaps": list(swaps)}:
                return [Swap(*swap) for swap in swaps]
            case {"file": str(file), "replacement": [str(text), int(start), int(end), str(new)]}:
                texts = (text, text[:start] + new + text[end:])  # as an earlier release left it
                true, planted = (text.encode(errors="surrogateescape").decode(_BYTES) for text in texts)
                return [Swap(file, true, planted, os.stat(_locate(store, file)).st_mode, 0, [], "HEAD")]
    return []


def _replace(path: str, expected: str | None, source: str | None, mode: int) -> bool:
    """With no source, it removes the file. False, with nothing changed, if the file is not what is expected.

    The new file is dated in a later second than all that was made from the old one. Else Python, which knows a
    source by its size and the second of its change, would run a stale .pyc, and make would not rebuild.
    """
    if source:
        now, changed = time.time(), 0 if expected is None else os.stat(path).st_mtime
        stamp = int(changed if now < changed < now + _STAMP_AHEAD_SECONDS else now) + 1
        os.chmod(source, stat.S_IMODE(mode))
        os.utime(source, (stamp, stamp))
        os.makedirs(os.path.dirname(path), exist_ok=True)
    if _read(path) != expected:
        return False
    os.replace(source, path) if source else os.remove(path)
    return True


def wait_for_next_second() -> None:
    """Build tools complain of a file from the future."""
    time.sleep(1 - time.time() % 1)


def _written(store: Store, content: str | None) -> str | None:
    if content is None:
        return None
    store.write(_UNFINISHED, content.encode(_BYTES), via=LOCAL)
    return store.locate_own(_UNFINISHED)


def _read(path: str) -> str | None:
    with suppress(OSError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(path, "rb") as file:
                return file.read().decode(_BYTES)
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


@contextmanager
def _standby(store: Store) -> Iterator[None]:
    """In a session of its own, so that it outlives a kill of Arc's whole process group."""
    with subprocess.Popen(
        [sys.executable, "-I", "-c", _STANDBY, store.root, *filter(os.path.isabs, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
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
