"""A private index and object folder, so that git can work on the files and write nothing in .git."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from arc.changes.git import Git, separated
from arc.model.errors import ArcError
from arc.storage.files import Files
from arc.storage.store import LOCAL

_PREFIX = "scratch-"
_ABANDONED_SECONDS = 24 * 3600
_ATTEMPTS = 5


@contextmanager
def folder(root: str) -> Iterator[str]:
    """An empty folder for one reader: in .arc/local, or among the system's temporary files if that is closed."""
    try:
        path = Files(root).locate_own(f"{LOCAL}/{_PREFIX}{os.urandom(8).hex()}")
        os.mkdir(path, 0o700)
    except (ArcError, OSError):
        import tempfile

        path = tempfile.mkdtemp(prefix="arc-")
    try:
        yield path
    finally:
        _remove(path)


def remove_abandoned(root: str) -> None:
    """The folders of readers that were killed."""
    for entry in os.scandir(Files(root).locate_own(LOCAL)):
        if entry.name.startswith(_PREFIX) and entry.is_dir(follow_symlinks=False):
            with suppress(OSError):
                if entry.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    _remove(entry.path)


def copy_index(git: Git, path: str) -> Git:
    """Git with a copy of the index, which knows the modes and line ends that the files were committed with."""
    with suppress(FileNotFoundError), open(f"{git.folder}/index", "rb") as source:
        with open(path, "wb") as copy:
            copy.write(source.read())
        # Git rereads each file that is as new as the index, so the copy must be no newer.
        written = os.fstat(source.fileno()).st_mtime_ns
        os.utime(path, ns=(written, written))
    return git.using(GIT_INDEX_FILE=path)


def enter(git: Git, contents: Mapping[str, str]) -> None:
    """Put contents into the index, with no flags. The paths are from the top of the work tree."""
    entries = separated(f"{content}\t{path}" for path, content in contents.items())
    git.text("update-index", "-z", "--index-info", stdin=entries)


def add(git: Git, paths: Iterable[str], *, copying: bool) -> None:
    """As `git add`, for the paths that can be read. Unless `copying`, the files are only hashed."""
    command = ["update-index", "--add", "--remove", "--replace", "-z"]
    # Above the threshold git writes one pack, which is far quicker than a file for each blob.
    command = ["-c", "core.bigFileThreshold=1", *command] if copying else [*command, "--info-only"]
    for attempt in range(1, _ATTEMPTS + 1):
        paths = [path for path in paths if is_readable(f"{git.root}/{path}")]
        try:
            git.text(*command, "--stdin", stdin=separated(paths))
            return
        except ArcError:  # a temporary file can go while git reads it
            if attempt == _ATTEMPTS:
                raise


def is_readable(path: str) -> bool:
    return os.path.islink(path) or (os.path.isfile(path) and os.access(path, os.R_OK))


def _remove(path: str) -> None:
    # `arc status` comes here, and shutil is slow to import.
    for parent, _, names in os.walk(path, topdown=False):
        with suppress(OSError):
            for name in names:
                remove_file(f"{parent}/{name}")
            os.rmdir(parent)


def remove_file(path: str) -> None:
    if os.name == "nt":
        os.chmod(path, 0o600)  # git makes its objects read-only, and Windows then refuses
    os.remove(path)
