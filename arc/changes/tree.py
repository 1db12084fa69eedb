"""One look at the work tree: what each file holds, and which differ from HEAD."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property

from arc.changes import patch, snapshots
from arc.changes.git import SUBMODULE, Git, files_behind, git_content
from arc.changes.snapshots import Version, blob_id, blob_ids
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import CONFIG_PATH, SIGNERS_PATH, Change

_SETTINGS = (CONFIG_PATH, SIGNERS_PATH, ".arc/workflows/", ".arc/templates/")
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty", "--", "."),
)


def counts(path: str) -> bool:
    """Can this be a task's change? Arc's own records and an interpreter's litter cannot; Arc's settings can."""
    if path.startswith(".arc/") or "/.arc/" in path:
        return path.startswith(_SETTINGS)
    return "__pycache__/" not in path and not path.endswith(".DS_Store")


class Listing:
    """It takes three processes, or two if no file was edited, and copies no file."""

    def __init__(self, git: Git, project: str) -> None:
        self._git = git
        self._project = project
        self.branch: str | None = None
        self.files: dict[str, str] = {}
        """Each file's content now."""
        self.committed: dict[str, str | None] = {}
        """What HEAD has, for each path that may differ from it."""
        self.ignored: list[str] = []
        """An ignored folder is one entry, which ends in a slash."""
        self.unreadable: list[str] = []
        self.flagged: dict[str, str] = {}
        """The index's content for each file that git was told not to look at."""
        self.inner: dict[str, Git] = {}
        """The repositories inside this one, apart from linked work trees."""
        self._modes: dict[str, str] = {}
        """The mode in the work tree of each path that differs from the index. An untracked one has none."""

        edited, gone = self._read_status()
        try:
            self._hash(edited)
        except (ArcError, OSError):
            self._hash_without_writing(edited)
        self._settle([*edited, *self.flagged], gone)
        sides = {path: (before, self.files.get(path)) for path, before in self.committed.items()}
        self.dirty: dict[str, Change] = {
            path: {"before": before, "after": after}
            for path, (before, after) in sides.items()
            if before != after and counts(path)
        }

    def is_untracked(self, path: str) -> bool:
        return self._modes.get(path) == ""

    def _read_status(self) -> tuple[list[str], list[str]]:
        """The paths that differ from the index: those that are there, and those that are gone."""
        for entry in self._git.text(*_STATUS).split("\0"):
            if entry.startswith("# branch.oid "):
                self._git.head = None if entry.endswith("(initial)") else entry.split()[2]
            elif entry.startswith("# branch.head "):
                self.branch = None if entry.endswith("(detached)") else entry.split()[2]
            elif entry[:2] in ("1 ", "u ", "? ", "! "):
                *fields, path = entry.split(" ", {"1": 8, "u": 10}.get(entry[0], 1))
                self._note(fields, path.removeprefix(self._git.prefix))
        edited = [path for path, mode in self._modes.items() if mode != "000000" and counts(path)]
        return edited, [path for path, mode in self._modes.items() if mode == "000000"]

    def _note(self, fields: list[str], entry: str) -> None:
        kind, path = fields[0], entry.rstrip("/")
        if kind == "!":
            self.ignored.append(entry)
        elif kind == "?":
            self.committed.setdefault(path, None)
            self._modes[path] = ""
        elif kind == "u":
            self.committed[path], self._modes[path] = git_content(fields[4], fields[8]), fields[6]
        else:
            self.committed[path] = git_content(fields[3], fields[6])
            if fields[1][1] != ".":
                self._modes[path] = fields[5]

    def _hash(self, edited: list[str]) -> None:
        if not edited:
            self._read_index(self._git)
            if not self.flagged:
                return
        with snapshots.private_folder(self._project) as folder:
            git = snapshots.copy_index(self._git, f"{folder}/index")
            if edited:
                snapshots.add_files(git, edited, copying=False)
                self._read_index(git)
            if self.flagged:
                snapshots.enter_contents(
                    git, {git.prefix + path: entry for path, entry in self.flagged.items()}
                )
                snapshots.add_files(git, self.flagged, copying=False)
                self._read_index(git)

    def _hash_without_writing(self, edited: list[str]) -> None:
        """For a full disk. It takes a link for a changed file."""
        self._read_index(self._git)
        root = self._git.root
        paths = [p for p in (*edited, *self.flagged) if os.path.isfile(f"{root}/{p}")]
        paths = [p for p in paths if os.access(f"{root}/{p}", os.R_OK)]
        names = "".join(f"{quoted(f'{root}/{path}')}\n" for path in paths)
        blobs = self._git.text("hash-object", "--stdin-paths", stdin=names).split()
        for path, blob in zip(paths, blobs, strict=True):
            new_mode = "100755" if os.name != "nt" and os.access(f"{root}/{path}", os.X_OK) else "100644"
            self.files[path] = f"{self._modes.get(path) or self.files.get(path, new_mode)[:6]} {blob}"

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

    def _settle(self, looked_at: list[str], gone: list[str]) -> None:
        """Put right what the index cannot say: files that are gone or unreadable, and inner repositories."""
        for path in gone:
            self.files.pop(path, None)
        folders = {path for path, entry in self.files.items() if entry.startswith(SUBMODULE)}
        for path in looked_at:
            real = f"{self._git.root}/{path}"
            if snapshots.is_readable(real):
                continue
            if os.path.isfile(real):
                self.unreadable.append(path)
            elif os.path.lexists(f"{real}/.git"):
                folders.add(path)
            elif path not in folders or not os.path.isdir(real):
                self.files.pop(path, None)
        for path in filter(counts, folders):
            self._look_inside(path)

    def _look_inside(self, path: str) -> None:
        real = os.path.join(self._git.root, path)
        inner = Git(real, real)
        if not os.path.exists(f"{inner.folder}/HEAD") or os.path.realpath(real) != os.path.normpath(real):
            return  # a submodule that is not checked out
        if inner.is_linked and os.path.samefile(inner.shared_folder, self._git.shared_folder):
            self.files.pop(path, None)
            self.committed.pop(path, None)
            return
        self.inner[path] = inner
        self.committed.setdefault(path, self.files.get(path))
        self.files[path] = f"{SUBMODULE} {inner.head}"


def quoted(path: str) -> str:
    """As git reads a path that may hold a separator."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def fingerprint_of(files: Mapping[str, str], wanted: Callable[[str], object]) -> str:
    paths = sorted(path for path in files if not path.startswith(".arc/") and counts(path) and wanted(path))
    listing = "\0".join([*paths, *map(files.__getitem__, paths)])
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


class Tree:
    def __init__(self, root: str, git: Git | None = None, project: str | None = None) -> None:
        """`git` and `project` are for a repository inside the project."""
        self.root = root
        self.git = git or Git.find(root)
        self._project = project or root
        self._lines: dict[str, list[str] | None] = {}

    @cached_property
    def listing(self) -> Listing:
        assert self.git
        return Listing(self.git, self._project)

    @cached_property
    def inner(self) -> dict[str, "Tree"]:
        """The repositories inside this one."""
        found = {}
        for path, git in self.listing.inner.items() if self.git else ():
            tree = Tree(git.root, git, self._project)
            with suppress(ArcError):  # one that git refuses to read stays a plain gitlink
                tree.listing = Listing(git, self._project)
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
            return self._walk()
        files = self.files_and_gitlinks
        for folder, part in self.parts.items():
            del files[folder]
            files |= {f"{folder}/{path}": content for path, content in part.files.items()}
        return files

    @property
    def files_and_gitlinks(self) -> dict[str, str]:
        """With one entry for each inner repository: its commit, and a digest of its uncommitted files."""
        files = dict(self.listing.files)
        for path, tree in self.inner.items():
            if tree.dirty:
                files[path] += (
                    "+" + hashlib.sha256(repr(sorted(tree.dirty.items())).encode()).hexdigest()[:12]
                )
        return files

    @cached_property
    def dirty(self) -> dict[str, Change]:
        """Each file that differs from HEAD, staged or not."""
        return self.file_by_file(self.listing.dirty) if self.git else {}

    def file_by_file(self, changes: Mapping[str, Change]) -> dict[str, Change]:
        """These changes and those in the inner repositories, with a gitlink's files in its place."""
        result = dict(changes)
        for folder, tree in self.inner.items():
            moved = result.pop(folder, None)
            before = moved["before"] if moved else self.listing.files[folder]
            if folder not in self.parts:
                result[folder] = {"before": before, "after": self.files[folder]}
            elif not moved:
                result |= {f"{folder}/{path}": change for path, change in tree.dirty.items()}
            else:
                old = files_behind(self.root, folder, before)
                new = {f"{folder}/{path}": content for path, content in tree.files.items()}
                result |= {p: {"before": old.get(p), "after": new.get(p)} for p in old.keys() | new.keys()}
        return {path: c for path, c in result.items() if c["before"] != c["after"] and counts(path)}

    @property
    def uncommitted(self) -> list[str]:
        """The paths that differ from HEAD, Arc's records among them."""
        records = [path for path in self.listing.committed if path.startswith(".arc/")] if self.git else []
        return sorted({*self.dirty, *records})

    def is_dirty(self, path: str) -> bool:
        """For any path, Arc's records too."""
        return path in self.dirty or (
            self.git is not None and not counts(path) and path in self.listing.committed
        )

    def is_tracked(self, path: str) -> bool:
        return self.git is not None and (path not in self.dirty or self.dirty[path]["before"] is not None)

    def fingerprint(self, wanted: Callable[[str], object]) -> str:
        return fingerprint_of(self.files, wanted)

    def read(self, path: str, wanted: str | None) -> bytes | None:
        """One content of a path, if it is of moderate size, and in the work tree, git or a snapshot."""
        return self.read_all([(path, wanted)]).get(wanted or "")

    def read_all(self, versions: Iterable[Version]) -> dict[str, bytes]:
        """The same by content, for many files at the cost of one."""
        versions = [(path, content) for path, content in versions if blob_id(content)]
        if not self.git or not versions:
            return {}
        blobs = self._stored.blobs(blob_ids(versions), limits.PATCHED_FILE_BYTES)
        missing = [(path, content) for path, content in versions if blob_id(content) not in blobs]
        if any(self.files.get(path) == content for path, content in missing):
            with suppress(ArcError, OSError), self.objects(missing) as git:  # the disk may be full
                blobs |= git.blobs(blob_ids(missing), limits.PATCHED_FILE_BYTES)
        return {content: blobs[content[7:]] for _, content in versions if content and content[7:] in blobs}

    def lines(self, path: str, wanted: str | None) -> list[str] | None:
        self.load_lines([(path, wanted)])
        return self._lines.get(wanted or "")

    def load_lines(self, versions: Iterable[Version]) -> None:
        """Ask git once for what `lines` will be asked."""
        new = [(path, content) for path, content in versions if content and content not in self._lines]
        texts = self.read_all(new)
        for _, content in new:
            text = texts.get(content)
            self._lines[content] = None if text is None or b"\0" in text else patch.line_hashes(text)

    def with_patches(self, changes: Mapping[str, Change]) -> dict[str, Change]:
        """Add the changed lines to each change of a text file that lacks them."""
        edits = {p: c for p, c in changes.items() if c["before"] and c["after"] and "patch" not in c}
        self.load_lines(sides(edits))
        result = dict(changes)
        for path, change in edits.items():
            before, after = self.lines(path, change["before"]), self.lines(path, change["after"])
            if before and after and before != after:
                result[path] = {**change, "patch": patch.make(before, after)}
        return result

    @contextmanager
    def objects(self, versions: Iterable[Version]) -> Iterator[Git]:
        """Git with an empty private index, and with those of these versions that are only in the work tree."""
        present = {
            path: content[7:] for path, content in versions if content and self.files.get(path) == content
        }
        stored = self._stored.sizes(present.values())
        sizes = {}
        for path in (path for path, id in present.items() if id not in stored):
            with suppress(OSError):
                sizes[path] = os.lstat(f"{self.root}/{path}").st_size
        left = snapshots.fitting(sizes)
        with snapshots.private_folder(self._project) as folder:
            os.makedirs(f"{folder}/objects/pack")
            variables = {"GIT_OBJECT_DIRECTORY": f"{folder}/objects", **self._alternates}
            for number, (prefix, tree) in enumerate(reversed(list(self.repositories()))):
                paths = [path.removeprefix(prefix) for path in left if path.startswith(prefix)]
                left = [path for path in left if not path.startswith(prefix)]
                if paths and tree.git:
                    git = snapshots.copy_index(tree.git, f"{folder}/index{number}").using(**variables)
                    if flagged := tree.listing.flagged:
                        snapshots.enter_contents(
                            git, {git.prefix + path: entry for path, entry in flagged.items()}
                        )
                    snapshots.add_files(git, paths, copying=True)
            yield self._stored.using(**variables, GIT_INDEX_FILE=f"{folder}/index")

    @cached_property
    def _stored(self) -> Git:
        """Git that also finds the objects of snapshots and of inner repositories."""
        assert self.git
        return self.git.using(**self._alternates)

    @cached_property
    def _alternates(self) -> dict[str, str]:
        folders = [f"{tree.git.shared_folder}/objects" for _, tree in self.repositories() if tree.git]
        folders.append(f"{self._project}/{snapshots.FOLDER}")
        return {
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(map(quoted, filter(os.path.isdir, folders)))
        }

    def _walk(self) -> dict[str, str]:
        files = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name[0] != "." and name not in ("node_modules", "venv")]
            for name in names:
                with suppress(OSError):  # a temporary file may be gone already
                    status = os.lstat(real := os.path.join(folder, name))
                    path = os.path.relpath(real, self.root).replace(os.sep, "/")
                    files[path] = f"{status.st_size} {status.st_mtime_ns}"
        return files


def sides(changes: Mapping[str, Change]) -> list[Version]:
    return [(path, side) for path, change in changes.items() for side in (change["before"], change["after"])]
