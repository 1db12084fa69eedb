"""A project's .arc/ folder, and the files under its root: never one outside it, never half written."""

import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import State
from arc.rules.text import as_text
from arc.store.git import git_top, rescue_root, tree_around, upward
from arc.store.state import STATE_SUFFIX, STATES, dump_state, flaw_in, parse_state, state_path

INDEX = ".arc/index.json"
LOCAL = ".arc/local"
TAKEN = f"{LOCAL}/taken.json"
ATTRIBUTES = ".arc/.gitattributes"
_GENERATED = "/states/*.json linguist-generated=true gitlab-generated\n"
# Each ignores itself, so git leaves it in place on a branch that has no .arc/. The project may have its own in
# place of the second, and then the first still keeps checks' output out of commits.
_IGNORES = {
    f"{LOCAL}/.gitignore": "*\n",
    ".arc/.gitignore": "# This checkout's own files.\n/.gitignore\n/index.json\n/local/\n",
}
_WRITERS_LOCK = f"{LOCAL}/lock"
_GLANCE_SECONDS = 0.05  # long enough for another who only asks to let go
_ROOM_TO_CLOSE = 64 * 1024

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_IN_WHEEL = os.path.join(_PACKAGE, "_bundle")
BUNDLE = _IN_WHEEL if os.path.isdir(_IN_WHEEL) else os.path.dirname(_PACKAGE)


def read_bundled(path: str) -> str | None:
    try:
        with open(os.path.join(BUNDLE, path), encoding="utf-8") as file:
            return file.read()
    except FileNotFoundError:
        return None


class Folder:
    """Paths are relative to `root`, with `/`."""

    def __init__(self, root: str) -> None:
        self.root = root

    def locate(self, path: str) -> str:
        real = os.path.realpath(os.path.join(self.root, path))
        inside = real.startswith(os.path.join(self.root, ""))
        if not inside or ".git" in real[len(self.root) :].casefold().split(os.sep):
            message = f"{path} leads outside the project."
            raise ArcError("outside_project", message, "Replace the link with a real file or folder.")
        return real

    def locate_own(self, path: str) -> str:
        """For writing. A link can come with a clone, and would have Arc overwrite the file that it leads to."""
        real = self.locate(path)
        if os.path.normcase(real) != os.path.normcase(os.path.join(self.root, path)):
            message = f"{path} is reached through a link, and Arc writes through none."
            raise ArcError("outside_project", message, "Replace the link with a real file or folder.")
        return real

    def read(self, path: str, limit: int) -> bytes | None:
        """At most `limit` + 1 bytes, so that the caller can tell that there were too many."""
        try:
            real = self.locate(path)
            status = os.stat(real)
            if not stat.S_ISREG(status.st_mode):
                raise ArcError("unreadable", f"{path} is not a file.", "Move it away.")
            with open(real, "rb") as file:
                return file.read(limit + 1) if status.st_size > limit else file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise _unreadable(path, error) from None

    def read_whole(self, path: str, limit: int) -> bytes | None:
        content = self.read(path, limit)
        if content is not None and len(content) > limit:
            raise ArcError("too_large", f"{path} is larger than {limit // 1024:,} KB.", "Shorten it.")
        return content

    def read_text(self, path: str, limit: int) -> str | None:
        content = self.read_whole(path, limit)
        return None if content is None else as_text(content, path)

    def names(self, folder: str) -> list[str]:
        try:
            return os.listdir(self.locate(folder))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise _unreadable(folder, error) from None

    def write(self, path: str, content: str | bytes, *, via: str, durable: bool = True) -> None:
        """`via` is a git-ignored folder for the unfinished file, which a killed writer leaves behind."""
        target = self.locate_own(path)
        unfinished = self.locate_own(f"{via}/{os.urandom(8).hex()}.tmp")
        if isinstance(content, str):
            # Half a surrogate pair, from a file name that is not UTF-8, becomes its JSON escape.
            content = content.encode(errors="backslashreplace")
        try:
            for folder in (target, unfinished):
                os.makedirs(os.path.dirname(folder), exist_ok=True)
            with open(unfinished, "wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            _replace(unfinished, target)
        except OSError as error:
            with suppress(OSError):
                os.remove(unfinished)
            hint = "The file is as it was. Free some space or mend the permissions, then try again."
            raise ArcError("write_failed", f"Cannot write {path}: {error.strerror}.", hint) from None


def _replace(source: str, target: str) -> None:
    # Windows refuses while another process has the target open, and readers take no lock.
    for _ in range(40 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.025)
    return os.replace(source, target)


def _unreadable(path: str, error: OSError) -> ArcError:
    return ArcError("unreadable", f"Cannot read {path}: {error.strerror}.", "Check its permissions.")


def start_path(task_id: str) -> str:
    return f"{LOCAL}/start/{task_id}.json"


def dump(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


class Store(Folder):
    @classmethod
    def find(cls, start: str) -> "Store":
        """The nearest project upward; else the top of the work tree; else `start`.

        A submodule or a nested repository belongs to the project around it, unless that is the home folder.
        A linked worktree has a store of its own.
        """
        start = os.path.realpath(start)
        top, has_left = git_top(start), False
        for folder in upward(start):
            if has_left and folder == os.path.realpath(os.path.expanduser("~")):
                break
            if cls(folder).exists:
                return cls(folder)
            if tree_around(folder):
                break
            has_left = has_left or folder == top
        return cls(top or start)

    @property
    def exists(self) -> bool:
        """Also when git has removed .arc/ while a task was taken up."""
        if os.path.isdir(os.path.join(self.root, ".arc")):
            return True
        rescue = rescue_root(self.root)
        return rescue is not None and os.path.isfile(os.path.join(rescue, TAKEN))

    def task_ids(self) -> list[str]:
        names = self.names(STATES)
        return sorted(n.removesuffix(STATE_SUFFIX) for n in names if n.endswith(STATE_SUFFIX) and n[0] != ".")

    def read_state(self, task_id: str) -> State | None:
        content = self.read(state_path(task_id), limits.STATE_BYTES)
        return None if content is None else parse_state(task_id, content)

    def write_state(self, state: State, *, closing: bool = False) -> None:
        """Never one that could not be read again. An open task stops short of the limit, so it can be closed."""
        path, text = state_path(state["id"]), dump_state(state)
        if flaw := flaw_in(state):
            raise ArcError(
                "write_failed", f"Cannot write {path}: {flaw}.", "The file is as it was. Report this."
            )
        if len(text.encode(errors="backslashreplace")) > limits.STATE_BYTES - (
            0 if closing else _ROOM_TO_CLOSE
        ):
            message = f"{path} would reach its limit of {limits.STATE_BYTES // 2**20} MB."
            hint = "If generated files fill it, git-ignore them. Else a person can drop the task; then start anew."
            raise ArcError("too_large", message, hint)
        self.save(path, text)
        with suppress(ArcError):
            # No sooner: while it is untracked, it stands in the way of a pull that brings one.
            if closing and self.read(ATTRIBUTES, 0) is None:
                self.save(ATTRIBUTES, _GENERATED, durable=False)

    def save(self, path: str, text: str, *, durable: bool = True) -> None:
        self._ignore_own_files()
        self.write(path, text, via=LOCAL, durable=durable)

    def read_own(self, path: str) -> dict[str, Any]:
        """A per-checkout JSON file. One that is missing or damaged reads as empty."""
        try:
            value = json.loads(self.read(path, limits.STATE_BYTES) or b"{}")
        except (ValueError, RecursionError, ArcError):
            return {}
        return value if isinstance(value, dict) else {}

    def cache(self, path: str, text: str) -> bool:
        """Save what can be rebuilt. A read-only checkout or a full disk only makes the next reader slower."""
        try:
            self.save(path, text, durable=False)
        except ArcError:
            return False
        return True

    def discard(self, path: str) -> None:
        """Remove a per-checkout file, if it is there."""
        with suppress(OSError, ArcError):
            os.remove(self.locate_own(path))

    @contextmanager
    def lock(
        self, path: str = _WRITERS_LOCK, while_waiting: Callable[[], object] | None = None
    ) -> Iterator[None]:
        """By default the one that a writer holds from its read to its write. Readers need none.

        It gives up after some seconds. With `while_waiting`, it waits until that raises.
        """
        while True:
            with self.lock_if_free(path, _GLANCE_SECONDS if while_waiting else limits.LOCK_SECONDS) as got:
                if got:
                    yield
                    return
            if while_waiting is None:
                message = f"Another Arc process has held {path} for {limits.LOCK_SECONDS} seconds."
                raise ArcError("locked", message, "If it is suspended, resume or end it. Then try again.")
            while_waiting()

    @contextmanager
    def lock_if_free(self, path: str, seconds: float = _GLANCE_SECONDS) -> Iterator[bool]:
        """Holds it if it comes free within that time, and says so."""
        from filelock import FileLock, Timeout

        self._ignore_own_files()
        lock = FileLock(self.locate_own(path))
        try:
            lock.acquire(timeout=seconds, poll_interval=0.02)
        except Timeout:
            pass
        except OSError as error:
            message = f"Cannot lock {path}: {error.strerror}."
            raise ArcError("write_failed", message, "Free some space or mend the permissions.") from None
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def _ignore_own_files(self) -> None:
        for path, patterns in _IGNORES.items():
            if not os.path.exists(self.locate(path)):
                self.write(path, patterns, via=LOCAL)
