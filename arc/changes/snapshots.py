"""A private index and object folder, so that git can work on the files and write nothing in .git.

A snapshot has the changed files as a submission or a decision saw them. It is one git pack, whole in itself.
"""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from arc.changes.git import Git, separated
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.store import LOCAL, Folder

_PREFIX = "scratch-"
_ABANDONED_SECONDS = 24 * 3600
_ATTEMPTS = 5


@contextmanager
def private_folder(root: str) -> Iterator[str]:
    """An empty folder for one reader: in .arc/local, or among the system's temporary files if that is closed."""
    try:
        path = Folder(root).locate_own(f"{LOCAL}/{_PREFIX}{os.urandom(8).hex()}")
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
    for entry in os.scandir(Folder(root).locate_own(LOCAL)):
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


def enter_contents(git: Git, contents: Mapping[str, str]) -> None:
    """Put contents into the index, with no flags. The paths are from the top of the work tree."""
    entries = separated(f"{content}\t{path}" for path, content in contents.items())
    git.text("update-index", "-z", "--index-info", stdin=entries)


def add_files(git: Git, paths: Iterable[str], *, copying: bool) -> None:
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


FOLDER = f"{LOCAL}/snapshots"
MOST = 100
TOTAL_BYTES = 64 * 2**20
_BLOB = re.compile(r"(?:100644|100755|120000) ([0-9a-f]{40}|[0-9a-f]{64})")

Version = tuple[str, str | None]
"""A path, and one content of it."""


def blob_id(content: str | None) -> str | None:
    """A state comes with a clone, so git is handed nothing from it but a blob's id."""
    match = _BLOB.fullmatch(content or "")
    return match[1] if match else None


def blob_ids(versions: Iterable[Version]) -> set[str]:
    return {id for _, content in versions if (id := blob_id(content))}


def fitting(sizes: dict[str, int]) -> list[str]:
    """Those that one snapshot has room for, the smallest first."""
    room, result = TOTAL_BYTES, []
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        room -= sizes[name]
        if room < 0 or sizes[name] > limits.PATCHED_FILE_BYTES:
            break
        result.append(name)
    return result


def keep(git: Git, task_id: str, ids: Iterable[str]) -> None:
    """The same files give the same pack, so a decision on what was submitted takes no more room."""
    if kept := fitting(git.sizes(ids)):
        packs = Folder(git.root).locate_own(f"{FOLDER}/pack")
        os.makedirs(packs, exist_ok=True)
        options = ("--quiet", "--window=0", "--no-reuse-object")
        name = git.text("pack-objects", *options, f"{packs}/{task_id}", stdin="\n".join(kept) + "\n")
        os.utime(f"{packs}/{task_id}-{name}.pack")


def prune(root: str, taken_up: Collection[str]) -> None:
    """Remove the oldest snapshots beyond the limits, first those of tasks that are not taken up here."""
    remove_abandoned(root)
    folder = Folder(root).locate_own(f"{FOLDER}/pack")
    packs = [entry for entry in os.scandir(folder) if entry.name.endswith(".pack")]
    packs.sort(key=lambda pack: (pack.name.rpartition("-")[0] in taken_up, pack.stat().st_mtime_ns))
    used = 0
    for number, pack in enumerate(reversed(packs)):
        used += pack.stat().st_size
        if number >= MOST or (number and used > TOTAL_BYTES):
            for suffix in (".idx", ".rev", ".pack"):  # a reader finds a pack by its index
                with suppress(FileNotFoundError):
                    remove_file(pack.path.removesuffix(".pack") + suffix)
