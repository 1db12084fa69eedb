"""Files under a project's root: never one outside it, never half written."""

import os
import stat
import sys
import time
from contextlib import suppress

from arc.model.errors import ArcError


def upward(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def git_top(folder: str) -> str | None:
    return next((f for f in upward(folder) if os.path.lexists(os.path.join(f, ".git"))), None)


def as_text(content: bytes, path: str) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise ArcError("not_utf8", f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None


class Files:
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
