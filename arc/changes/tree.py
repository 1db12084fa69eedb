"""One look at the work tree: what each file holds, which differ from HEAD, and snapshots of them.

A snapshot has a task's changed files as a submission or a decision saw them. It is one git pack.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property

from arc.changes import patch
from arc.changes.git import SUBMODULE, Git, files_behind, git_content, is_readable
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import CONFIG_PATH, SIGNERS_PATH, Change, Files
from arc.store import LOCAL, Folder

SNAPSHOTS = f"{LOCAL}/snapshots"
MOST_SNAPSHOTS = 100
SNAPSHOT_BYTES = 64 * 2**20
_SCRATCH = f"{LOCAL}/scratch-"
_MERGED = f"{_SCRATCH}merged"
_ABANDONED_SECONDS = 24 * 3600
_SETTINGS = (CONFIG_PATH, SIGNERS_PATH, ".arc/workflows/", ".arc/templates/")
_STATUS = (
    "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames "
    "--untracked-files=all --ignored=matching --ignore-submodules=dirty -- ."
)
_BLOB = re.compile(r"(?:100644|100755|120000) ([0-9a-f]{40}|[0-9a-f]{64})")

Version = tuple[str, str | None]
"""A path, and one content of it."""


class Tree:
    def __init__(self, root: str, project: str | None = None) -> None:
        """`project` is for a repository inside the project."""
        self.root, self.git = root, Git.find(root)
        self._project = project or root
        self._lines: dict[str, list[str] | None] = {}

    @cached_property
    def listing(self) -> "Listing":
        assert self.git
        return Listing(self.git, self._project)

    @cached_property
    def inner(self) -> dict[str, "Tree"]:
        """The repositories inside this one."""
        found = {}
        for path in self.listing.inner if self.git else ():
            tree = Tree(os.path.join(self.root, path), self._project)
            with suppress(ArcError):  # a damaged one stays a plain gitlink
                _ = tree.listing
                found[path] = tree
        return found

    @cached_property
    def parts(self) -> dict[str, "Tree"]:
        """Those that belong to the project, as they have no .arc/ of their own."""
        return {path: tree for path, tree in self.inner.items() if not os.path.isdir(f"{tree.root}/.arc")}

    def repositories(self, prefix: str = "") -> Iterator[tuple[str, "Tree"]]:
        """This one and its parts at any depth, each with what its paths start with."""
        yield prefix, self
        for path, part in self.parts.items():
            yield from part.repositories(f"{prefix}{path}/")

    @cached_property
    def files(self) -> dict[str, str]:
        """Every file's content. Committing changes none of them."""
        if not self.git:
            return _walk(self.root)
        files = dict(self.listing.files)
        for folder, tree in self.inner.items():
            if folder in self.parts:
                del files[folder]
                files |= {f"{folder}/{path}": content for path, content in tree.files.items()}
            elif tree.dirty:
                files[folder] += "+" + _digest(repr(sorted(tree.dirty.items())))[:12]
        return files

    @cached_property
    def dirty(self) -> Files:
        """Each file that differs from HEAD, staged or not."""
        return self.changes_from(self.listing.committed) if self.git else {}

    def changes_from(self, old: Mapping[str, str | None]) -> Files:
        """How these paths have changed, and the inner repositories, file by file."""
        before = dict(old)
        changes: Files = {}
        for folder, tree in self.inner.items():
            now = self.listing.files[folder]
            was = before.pop(folder, now)
            if folder not in self.parts:
                before[folder] = was
            elif was == now:
                changes |= {f"{folder}/{path}": change for path, change in tree.dirty.items()}
            else:
                before |= dict.fromkeys(f"{folder}/{path}" for path in tree.files)
                before |= files_behind(self.root, {folder: was} if was else {})
        changes |= {path: {"before": was, "after": self.files.get(path)} for path, was in before.items()}
        return {path: c for path, c in changes.items() if c["before"] != c["after"] and counts(path)}

    @property
    def uncommitted(self) -> list[str]:
        """The paths that differ from HEAD, Arc's records among them."""
        records = [path for path in self.listing.committed if path.startswith(".arc/")] if self.git else []
        return sorted({*self.dirty, *records})

    def is_dirty(self, path: str) -> bool:
        """For any path, Arc's records too."""
        return bool(self.git) and path in (self.dirty if counts(path) else self.listing.committed)

    def is_tracked(self, path: str) -> bool:
        return self.git is not None and (path not in self.dirty or self.dirty[path]["before"] is not None)

    def read(self, path: str, wanted: str | None) -> bytes | None:
        """One content of a path, if it is of moderate size, and in the work tree, git or a snapshot."""
        return self.read_all([(path, wanted)]).get(wanted or "")

    def read_all(self, versions: Iterable[Version]) -> dict[str, bytes]:
        """The same by content, for many files at the cost of one."""
        versions = [(path, content) for path, content in versions if blob_id(content)]
        if not self.git or not versions:
            return {}
        blobs = self._stored().blobs(blob_ids(versions), limits.PATCHED_FILE_BYTES)
        missing = [(path, content) for path, content in versions if blob_id(content) not in blobs]
        if any(self.files.get(path) == content for path, content in missing):
            with suppress(ArcError), self.objects(missing) as git:  # the disk may be full
                blobs |= git.blobs(blob_ids(missing), limits.PATCHED_FILE_BYTES)
        return {content: blobs[content[7:]] for _, content in versions if content and content[7:] in blobs}

    def lines(self, path: str, wanted: str | None) -> list[str] | None:
        """The hashes of a text's lines."""
        self.load_lines([(path, wanted)])
        return self._lines.get(wanted or "")

    def load_lines(self, versions: Iterable[Version]) -> None:
        """Ask git once for what `lines` will be asked."""
        new = [(path, content) for path, content in versions if content and content not in self._lines]
        texts = self.read_all(new)
        for _, content in new:
            text = texts.get(content)
            self._lines[content] = None if text is None or b"\0" in text else patch.line_hashes(text)

    def with_patches(self, changes: Mapping[str, Change]) -> Files:
        """Add the changed lines to each change of a text file that lacks them."""
        edits = {p: c for p, c in changes.items() if c["before"] and c["after"] and "patch" not in c}
        self.load_lines(sides(edits))
        pairs = {p: (self.lines(p, c["before"]), self.lines(p, c["after"])) for p, c in edits.items()}
        texts = {path: (old, new) for path, (old, new) in pairs.items() if old and new and old != new}
        made = dict(zip(texts, patch.make(list(texts.values())), strict=True))
        return {p: {**change, "patch": made[p]} if p in made else change for p, change in changes.items()}

    def merged(self, path: str, ours: str | None, common: str | None, theirs: str | None) -> str | None:
        """A content with the changes of both sides. Ours wins a conflict, and where git cannot merge."""
        if ours == common:
            return theirs
        if theirs in (common, ours):
            return ours
        contents = [side or "" for side in (ours, common, theirs)]
        texts = self.read_all((path, content) for content in contents)
        if self.git and texts.keys() >= set(contents):
            with suppress(ArcError), _private_folder(self._project) as folder:
                names = [f"{folder}/{number}" for number in range(len(contents))]
                for name, content in zip(names, contents, strict=True):
                    with open(name, "wb") as file:
                        file.write(texts[content])
                text = self.git.run("merge-file", "--stdout", "--ours", *names)
                os.makedirs(objects := Folder(self._project).locate_own(_MERGED), exist_ok=True)
                blob = self.git.using(GIT_OBJECT_DIRECTORY=objects).run(
                    "hash-object", "-w", "--stdin", stdin=text
                )
                return (
                    f"{patch.mode_after({'before': common, 'after': theirs}, ours)} {blob.decode().strip()}"
                )
        return ours

    @contextmanager
    def objects(self, versions: Iterable[Version]) -> Iterator[Git]:
        """Git with an empty private index, and with those of these versions that are only in the work tree."""
        present = {path: side[7:] for path, side in versions if side and self.files.get(path) == side}
        stored = self._stored()
        known, sizes = stored.sizes(present.values()), {}
        for path in (path for path, id in present.items() if id not in known):
            with suppress(OSError):
                sizes[path] = os.lstat(f"{self.root}/{path}").st_size
        left = _fitting(sizes)
        with _private_folder(self._project) as folder:
            os.makedirs(f"{folder}/objects/pack")
            stored = stored.using(GIT_OBJECT_DIRECTORY=f"{folder}/objects")
            for number, (prefix, tree) in enumerate(reversed(list(self.repositories()))):
                paths = [path.removeprefix(prefix) for path in left if path.startswith(prefix)]
                left = [path for path in left if not path.startswith(prefix)]
                if paths and tree.git:
                    git = tree.git.using(**stored.variables).with_private_index(f"{folder}/index{number}")
                    git.enter(tree.listing.flagged)
                    git.add(paths, copying=True)
            yield stored.using(GIT_INDEX_FILE=f"{folder}/index")

    def keep_snapshot(self, task_id: str, versions: list[Version], taken_up: Collection[str]) -> None:
        """The oldest beyond the limits go, first those of tasks that are not taken up here."""
        os.makedirs(folder := Folder(self.root).locate_own(f"{SNAPSHOTS}/pack"), exist_ok=True)
        with self.objects(versions) as git:
            # The same files give the same pack, so a decision on what was submitted takes no more room.
            if kept := _fitting(git.sizes(blob_ids(versions))):
                options = ("--quiet", "--window=0", "--no-reuse-object")
                name = git.text("pack-objects", *options, f"{folder}/{task_id}", stdin="\n".join(kept) + "\n")
                os.utime(f"{folder}/{task_id}-{name}.pack")
        packs = [entry for entry in os.scandir(folder) if entry.name.endswith(".pack")]
        packs.sort(key=lambda pack: (pack.name.rpartition("-")[0] in taken_up, pack.stat().st_mtime_ns))
        used = 0
        for number, pack in enumerate(reversed(packs)):
            used += pack.stat().st_size
            if number >= MOST_SNAPSHOTS or (number and used > SNAPSHOT_BYTES):
                for suffix in (".idx", ".rev", ".pack"):  # a reader finds a pack by its index
                    _remove(pack.path.removesuffix(".pack") + suffix)
        for entry in os.scandir(f"{self.root}/{LOCAL}"):  # what killed readers left
            is_scratch = f"{LOCAL}/{entry.name}".startswith(_SCRATCH)
            if is_scratch and entry.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                _remove(entry.path)

    def _stored(self) -> Git:
        """Git that also finds the objects of snapshots, of merged files and of inner repositories."""
        assert self.git
        folders = [f"{tree.git.shared_folder}/objects" for _, tree in self.repositories() if tree.git]
        folders += [f"{self._project}/{SNAPSHOTS}", f"{self._project}/{_MERGED}"]
        quoted = [
            '"' + re.sub(r'["\\]', r"\\\g<0>", folder) + '"' for folder in folders if os.path.isdir(folder)
        ]
        return self.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.pathsep.join(quoted))


class Listing:
    """What git says of one repository. It takes three processes, or two if no file was edited."""

    def __init__(self, git: Git, project: str) -> None:
        self._git = git
        self.branch: str | None = None
        self.files: dict[str, str] = {}
        """Each file's content now."""
        self.committed: dict[str, str | None] = {}
        """What HEAD has, for each path that may differ from it."""
        self.untracked: set[str] = set()
        self.ignored: list[str] = []
        """An ignored folder is one entry, which ends in a slash."""
        self.unreadable: list[str] = []
        self.flagged: dict[str, str] = {}
        """The index's content for each file that git was told not to look at."""
        self.inner: dict[str, Git] = {}
        """The repositories inside this one, apart from linked work trees."""

        is_there = self._read_status()
        edited = [path for path in is_there if is_there[path] and counts(path)]
        if not edited:
            self._read_index(git)
        if edited or self.flagged:
            with _private_folder(project) as folder:
                private = git.with_private_index(f"{folder}/index")
                if edited:
                    private.add(edited, copying=False)
                    self._read_index(private)
                if self.flagged:
                    private.enter(self.flagged)
                    private.add(self.flagged, copying=False)
                    self._read_index(private)
        for path in (path for path in is_there if not is_there[path]):
            self.files.pop(path, None)
        self._settle([*edited, *self.flagged])

    def _read_status(self) -> dict[str, bool]:
        """Returns the paths that differ from the index, and whether each is there."""
        is_there = {}
        for line in self._git.text(*_STATUS.split()).split("\0"):
            *fields, entry = line.split(" ", {"1": 8, "u": 10}.get(line[:1], 1))
            kind, entry = line[:1], entry.removeprefix(self._git.prefix)
            path = entry.rstrip("/")
            if line.startswith("# branch.oid "):
                self._git.head = None if line.endswith("(initial)") else line.split()[2]
            elif line.startswith("# branch.head ") and not line.endswith("(detached)"):
                self.branch = line.split()[2]
            elif kind == "!":
                self.ignored.append(entry)
            elif kind == "?":
                self.committed.setdefault(path, None)
                self.untracked.add(path)
                is_there[path] = True
            elif kind == "u":
                self.committed[path] = git_content(fields[4], fields[8])
                is_there[path] = fields[6] != "000000"
            elif kind == "1":
                self.committed[path] = git_content(fields[3], fields[6])
                if fields[1][1] != ".":
                    is_there[path] = fields[5] != "000000"
        return is_there

    def _read_index(self, git: Git) -> None:
        entries = [entry.partition("\t") for entry in git.text("ls-files", "--stage", "-v", "-z").split("\0")]
        self.files = {path: entry[2:-2] for entry, _, path in entries if path}
        # S is skip-worktree, and a small letter is assume-unchanged.
        flags = {path: entry[0] for entry, _, path in entries if path and entry[0] not in "HM"}
        absent = {p for p, flag in flags.items() if flag in "Ss" and not os.path.lexists(f"{git.root}/{p}")}
        if absent and git.text("config", "--bool", "core.sparseCheckout", check=False) != "true":
            absent = set()
        for path in filter(counts, flags.keys() - absent):
            self.flagged.setdefault(path, self.files[path])
            self.committed.setdefault(path, self.files[path])

    def _settle(self, looked_at: list[str]) -> None:
        """Put right what the index cannot say: files that are gone or unreadable, and inner repositories."""
        folders = {path for path, entry in self.files.items() if entry.startswith(SUBMODULE)}
        for path in looked_at:
            real = f"{self._git.root}/{path}"
            if is_readable(real):
                continue
            if os.path.isfile(real):
                self.unreadable.append(path)
            elif os.path.lexists(f"{real}/.git"):
                folders.add(path)
            elif path not in folders or not os.path.isdir(real):
                self.files.pop(path, None)
        for path in filter(counts, folders):
            real = os.path.join(self._git.root, path)
            inner = Git(real, real)
            if not os.path.exists(f"{inner.folder}/HEAD") or os.path.realpath(real) != os.path.normpath(real):
                continue  # a submodule that is not checked out
            if inner.shared_folder == self._git.shared_folder:
                self.files.pop(path, None)
                self.committed.pop(path, None)
            else:
                self.inner[path] = inner
                self.committed.setdefault(path, self.files.get(path))
                self.files[path] = f"{SUBMODULE} {inner.head}"


def counts(path: str) -> bool:
    """Can this be a task's change? Arc's own records and an interpreter's litter cannot; Arc's settings can."""
    if path.startswith(".arc/") or "/.arc/" in path:
        return path.startswith(_SETTINGS)
    return "__pycache__/" not in path and not path.endswith(".DS_Store")


def fingerprint_of(files: Mapping[str, str], wanted: Callable[[str], object]) -> str:
    paths = sorted(path for path in files if not path.startswith(".arc/") and counts(path) and wanted(path))
    return _digest("\0".join([*paths, *map(files.__getitem__, paths)]))


def sides(changes: Mapping[str, Change]) -> list[Version]:
    return [(path, side) for path, change in changes.items() for side in (change["before"], change["after"])]


def blob_id(content: str | None) -> str | None:
    """A state comes with a clone, so git is handed nothing from it but a blob's id."""
    match = _BLOB.fullmatch(content or "")
    return match[1] if match else None


def blob_ids(versions: Iterable[Version]) -> set[str]:
    return {id for _, content in versions if (id := blob_id(content))}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _walk(root: str) -> dict[str, str]:
    """Outside git, a file's size and time stand for its content."""
    files = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name not in ("node_modules", "venv")]
        for name in names:
            with suppress(OSError):  # a temporary file may be gone already
                status = os.lstat(real := os.path.join(folder, name))
                files[os.path.relpath(real, root).replace(os.sep, "/")] = (
                    f"{status.st_size} {status.st_mtime_ns}"
                )
    return files


def _fitting(sizes: Mapping[str, int]) -> list[str]:
    """Those that one snapshot has room for, the smallest first."""
    room, result = SNAPSHOT_BYTES, []
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        room -= sizes[name]
        if room < 0 or sizes[name] > limits.PATCHED_FILE_BYTES:
            break
        result.append(name)
    return result


@contextmanager
def _private_folder(root: str) -> Iterator[str]:
    """An empty folder for one reader: in .arc/local, or among the system's temporary files if that is closed."""
    try:
        os.mkdir(path := Folder(root).locate_own(_SCRATCH + os.urandom(8).hex()), 0o700)
    except (ArcError, OSError):
        import tempfile

        path = tempfile.mkdtemp(prefix="arc-")
    try:
        yield path
    except OSError as error:
        raise ArcError("git_failed", f"Cannot read the changes: {error}.", "Is the disk full?") from None
    finally:
        _remove(path)


def _remove(path: str) -> None:
    """A file or a folder. `arc status` comes here, and shutil is slow to import."""
    with suppress(OSError):
        if os.path.isdir(path) and not os.path.islink(path):
            for name in os.listdir(path):
                _remove(f"{path}/{name}")
            os.rmdir(path)
            return
        if os.name == "nt":
            os.chmod(path, 0o600)  # git makes its objects read-only, and Windows then refuses
        os.remove(path)
