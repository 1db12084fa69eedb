"""What git sees in one repository's work tree. A repository inside it is one entry, a gitlink."""

import os

from arc.changes import private
from arc.changes.git import SUBMODULE, Git, content
from arc.model.errors import ArcError
from arc.model.records import Change
from arc.model.settings import CONFIG_PATH, SIGNERS_PATH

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
            self.committed[path], self._modes[path] = content(fields[4], fields[8]), fields[6]
        else:
            self.committed[path] = content(fields[3], fields[6])
            if fields[1][1] != ".":
                self._modes[path] = fields[5]

    def _hash(self, edited: list[str]) -> None:
        if not edited:
            self._read_index(self._git)
            if not self.flagged:
                return
        with private.folder(self._project) as folder:
            git = private.copy_index(self._git, f"{folder}/index")
            if edited:
                private.add(git, edited, copying=False)
                self._read_index(git)
            if self.flagged:
                private.enter(git, {git.prefix + path: entry for path, entry in self.flagged.items()})
                private.add(git, self.flagged, copying=False)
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
            if private.is_readable(real):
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
