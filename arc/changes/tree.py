"""One look at the work tree: what each file holds, and which differ from HEAD."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Mapping
from functools import cached_property

from arc.changes import patch
from arc.changes.git import Git, content
from arc.model import limits
from arc.model.records import Change
from arc.model.settings import CONFIG_PATH, SIGNERS_PATH

SUBMODULE = "160000"
_SETTINGS = (CONFIG_PATH, SIGNERS_PATH, ".arc/workflows/", ".arc/templates/")


def counts(path: str) -> bool:
    """Can this be a task's change? Arc's own records and an interpreter's litter cannot; Arc's settings can."""
    if path.startswith(".arc/") or "/.arc/" in path:
        return path.startswith(_SETTINGS)
    return "__pycache__/" not in path and not path.endswith(".DS_Store")


class Tree:
    def __init__(self, root: str) -> None:
        self.root = root
        self.git = Git.find(root)
        self._lines: dict[str, list[str] | None] = {}

    @cached_property
    def dirty(self) -> dict[str, Change]:
        """Each file that differs from HEAD, staged or not."""
        return {p: c for p, c in self._status.items() if c["before"] != c["after"] and counts(p)}

    @property
    def uncommitted(self) -> list[str]:
        """The paths that differ from HEAD, Arc's records among them."""
        return sorted(path for path in self._status if path in self.dirty or path.startswith(".arc/"))

    def is_dirty(self, path: str) -> bool:
        """For any path, Arc's records too."""
        return path in self._status

    @cached_property
    def _status(self) -> dict[str, Change]:
        if not self.git:
            return {}
        arguments = (
            "--porcelain=v2",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules=none",
        )
        before: dict[str, str | None] = {}
        modes: dict[str, str] = {}
        for entry in self.git.text("status", *arguments, "--", ".").split("\0"):
            if entry[:2] in ("1 ", "u ", "? "):
                *fields, path = entry.split(" ", {"1": 8, "u": 10, "?": 1}[entry[0]])
                path = path.removeprefix(self.git.prefix).rstrip("/")
                if entry[0] == "1":
                    before[path], modes[path] = content(fields[3], fields[6]), fields[5]
                elif entry[0] == "u":
                    before[path], modes[path] = content(fields[4], fields[8]), fields[6]
                elif not os.path.isfile(f"{self.root}/{path}/.git"):  # a linked work tree is its own world
                    before.setdefault(path, None)
        after = self._contents([path for path in before if counts(path)], modes)
        return {path: {"before": before[path], "after": after.get(path)} for path in before}

    @cached_property
    def files(self) -> dict[str, str]:
        """Every file's content. Committing changes none of them."""
        if not self.git:
            return self._walk()
        listed = (entry.partition("\t") for entry in self.git.text("ls-files", "--stage", "-z").split("\0"))
        files = {path: entry[:-2] for entry, _, path in listed if path}
        for path, change in self._status.items():
            if change["after"]:
                files[path] = change["after"]
            else:
                files.pop(path, None)
        return files

    def is_tracked(self, path: str) -> bool:
        return self.git is not None and (path not in self.dirty or self.dirty[path]["before"] is not None)

    def fingerprint(self, wanted: Callable[[str], object]) -> str:
        files = self.files
        paths = sorted(
            path for path in files if wanted(path) and counts(path) and not path.startswith(".arc/")
        )
        listing = "\0".join([*paths, *map(files.__getitem__, paths)])
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()

    def read(self, path: str, wanted: str | None) -> bytes | None:
        """The bytes of one content of a path, if it is a file of moderate size that this checkout has."""
        if not self.git or not wanted or wanted.startswith(SUBMODULE):
            return None
        if path in self.dirty and self.dirty[path]["after"] == wanted:
            real = os.path.join(self.root, path)
            try:
                if os.path.islink(real):
                    return os.fsencode(os.readlink(real))
                with open(real, "rb") as file:
                    data = file.read(limits.PATCHED_FILE_BYTES + 1)
            except OSError:
                return None
            return data if len(data) <= limits.PATCHED_FILE_BYTES else None
        return self.git.blobs([wanted[7:]], limits.PATCHED_FILE_BYTES).get(wanted[7:])

    def lines(self, path: str, wanted: str | None) -> list[str] | None:
        if wanted and wanted not in self._lines:
            self._lines[wanted] = _hashed(self.read(path, wanted))
        return self._lines.get(wanted or "")

    def with_patches(self, changes: Mapping[str, Change]) -> dict[str, Change]:
        """Add the changed lines to each change of a text file that lacks them."""
        edits = {p: c for p, c in changes.items() if c["before"] and c["after"] and "patch" not in c}
        contents = {side for change in edits.values() for side in (change["before"], change["after"]) if side}
        if self.git and contents:
            blobs = self.git.blobs((side[7:] for side in contents), limits.PATCHED_FILE_BYTES)
            self._lines |= {side: _hashed(blobs[side[7:]]) for side in contents if side[7:] in blobs}
        result = dict(changes)
        for path, change in edits.items():
            before, after = self.lines(path, change["before"]), self.lines(path, change["after"])
            if before and after and before != after:
                result[path] = {**change, "patch": patch.make(before, after)}
        return result

    def _contents(self, paths: list[str], modes: Mapping[str, str]) -> dict[str, str | None]:
        assert self.git
        result: dict[str, str | None] = {}
        regular: dict[str, str] = {}
        for path in paths:
            real = os.path.join(self.root, path)
            folder = os.path.dirname(real)
            if not os.path.lexists(real) or os.path.realpath(folder) != os.path.normpath(folder):
                result[path] = None  # behind a link that took a folder's place, it is gone too
                continue
            kind = os.lstat(real).st_mode
            if stat.S_ISLNK(kind):
                target = os.readlink(real)
                result[path] = "120000 " + self.git.text("hash-object", "--stdin", stdin=target)
            elif stat.S_ISREG(kind):
                # Where git ignores the executable bit, it knows better than the file system.
                executable = self._heeds_modes and kind & stat.S_IXUSR if path not in modes else False
                known = modes.get(path, "000000")
                regular[path] = known if known != "000000" else "100755" if executable else "100644"
            else:
                result[path] = _submodule(real) if os.path.lexists(f"{real}/.git") else None
        names = list(regular)
        for start in range(0, len(names), 100):
            batch = names[start : start + 100]
            raw = self._keep_crlf(batch) if modes.keys() & batch else []
            for options, group in ((["--no-filters"], raw), ([], [p for p in batch if p not in raw])):
                blobs = self.git.text("hash-object", *options, "--", *group).split() if group else []
                result |= {path: f"{regular[path]} {blob}" for path, blob in zip(group, blobs, strict=True)}
        return result

    def _keep_crlf(self, paths: list[str]) -> list[str]:
        """Those committed with CRLF, which `git add` leaves so under autocrlf, and `hash-object` does not."""
        assert self.git
        rows = (
            row.partition("\t") for row in self.git.text("ls-files", "--eol", "-z", "--", *paths).split("\0")
        )
        return [
            p for eol, _, p in rows if p in paths and re.match(r"i/(crlf|mixed) .*attr/(text=auto|\s*$)", eol)
        ]

    @cached_property
    def _heeds_modes(self) -> bool:
        return bool(self.git and self.git.text("config", "--bool", "core.fileMode", check=False) != "false")

    def _walk(self) -> dict[str, str]:
        files = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name[0] != "." and name not in ("node_modules", "venv")]
            for name in names:
                status = os.lstat(real := os.path.join(folder, name))
                path = os.path.relpath(real, self.root).replace(os.sep, "/")
                files[path] = f"{status.st_size} {status.st_mtime_ns}"
        return files


def _hashed(data: bytes | None) -> list[str] | None:
    return None if data is None or b"\0" in data else patch.line_hashes(data)


def _submodule(root: str) -> str:
    inner = Tree(root)
    assert inner.git
    edits = (
        "+" + hashlib.sha256(repr(sorted(inner.dirty.items())).encode()).hexdigest()[:12]
        if inner.dirty
        else ""
    )
    return f"{SUBMODULE} {inner.git.head}{edits}"
