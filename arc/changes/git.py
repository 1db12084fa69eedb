"""What Arc asks git about one repository."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from arc.rules.errors import ArcError
from arc.store.git import git_folder, git_top, run_git, shared_folder

SUBMODULE = "160000"
_SIZE = re.compile(r"^(\w+) blob (\d+)$", re.MULTILINE)
_UNFINISHED = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}


def git_content(mode: str, blob: str) -> str | None:
    return None if mode == "000000" else f"{mode} {blob}"


def separated(words: Iterable[str]) -> str:
    """For a command that reads with `-z`."""
    return "".join(f"{word}\0" for word in words)


class Git:
    """Git as seen from a project's root, which may lie below the top of the work tree."""

    def __init__(self, root: str, top: str, variables: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.top = top
        self._variables = dict(variables or {})
        self.prefix = "" if root == top else os.path.relpath(root, top).replace(os.sep, "/") + "/"

    @classmethod
    def find(cls, root: str) -> "Git | None":
        top = git_top(root)
        return cls(root, top) if top else None

    def using(self, **variables: str) -> "Git":
        """The same repository, with more environment variables."""
        return Git(self.root, self.top, self._variables | variables)

    def apart(self) -> "Git":
        """In the folder of its private index, away from the work tree, whose attributes could hide a diff."""
        place = os.path.dirname(self._variables["GIT_INDEX_FILE"])
        return Git(place, place, self._variables | {"GIT_DIR": self.folder, "GIT_WORK_TREE": place})

    @cached_property
    def folder(self) -> str:
        """Where git keeps this work tree's index."""
        return git_folder(self.top)

    @cached_property
    def shared_folder(self) -> str:
        return shared_folder(self.top)

    @property
    def is_linked(self) -> bool:
        """Is this a work tree that `git worktree add` made?"""
        return os.path.exists(f"{self.folder}/commondir")

    def run(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
        """Standard output. Without `check`, a failure gives none."""
        variables = {"GIT_LITERAL_PATHSPECS": "1", **self._variables}
        failed, output, complaint = run_git(self.root, arguments, stdin, variables)
        if failed and check:
            name = arguments[2] if arguments[0] == "-c" else arguments[0]
            message = f"git {name} failed: {complaint.decode(errors='replace').strip()}"
            raise ArcError("git_failed", message, "Mend what git reports, then try again.")
        return b"" if failed else output

    def text(self, *arguments: str, stdin: str = "", check: bool = True) -> str:
        output = self.run(*arguments, stdin=stdin.encode(errors="surrogateescape"), check=check)
        return output.decode(errors="surrogateescape").removesuffix("\n")

    def commit(self, revision: str) -> str | None:
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return (revision.isprintable() and self.text(*arguments, check=False)) or None

    @cached_property
    def head(self) -> str | None:
        return self.commit("HEAD")

    def merge_base(self, base: str, tip: str) -> str | None:
        # CI checks out a merge onto the base with no history. Git hides its parents, but the commit names them.
        if f"\nparent {base}\n" in self.text("cat-file", "commit", tip).partition("\n\n")[0]:
            return base
        return self.text("merge-base", base, tip, check=False) or None

    def file_at(self, commit: str, path: str, limit: int) -> bytes | None:
        return next(iter(self.blobs([f"{commit}:./{path}"], limit).values()), None)

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """The size of each blob that exists."""
        asked = "".join(f"{id}\n" for id in set(ids) if id.isprintable())  # they may come from a cloned state
        if not asked:
            return {}
        try:
            rows = _SIZE.findall(self.text("cat-file", "--batch-check", stdin=asked))
        except ArcError:  # in a partial clone, an older git stops at a blob that it has not fetched
            wanted, everything = (
                set(asked.split()),
                self.text("cat-file", "--batch-check", "--batch-all-objects"),
            )
            rows = [row for row in _SIZE.findall(everything) if row[0] in wanted]
        return {id: int(size) for id, size in rows}

    def blobs(self, ids: Iterable[str], limit: int) -> dict[str, bytes]:
        """The content of those that exist and are no larger than `limit`."""
        sizes = {id: size for id, size in self.sizes(ids).items() if size <= limit}
        if not sizes:
            return {}
        output = self.run("cat-file", "--batch", stdin="".join(f"{id}\n" for id in sizes).encode())
        result, at = {}, 0
        for id, size in sizes.items():
            at = output.index(b"\n", at) + 1
            result[id] = output[at : at + size]
            at += size + 1
        return result

    def renamed(self, path: str, commit: str) -> str | None:
        """The name that a file was given when it last went away, in the history of `commit`."""
        gone = self.text("log", "-1", "--format=%H", "--diff-filter=D", commit, "--", path, check=False)
        options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id", "--relative")
        words = self.text("diff-tree", *options, gone).split("\0") if gone else []
        return dict(zip(words[1::3], words[2::3], strict=True)).get(path)

    def unfinished(self) -> str | None:
        """The merge or rebase that has stopped halfway, if one has."""
        stopped = [kind for name, kind in _UNFINISHED.items() if os.path.exists(f"{self.folder}/{name}")]
        return stopped[0] if stopped else None


def git_user(root: str) -> str:
    """Who is at this checkout, as git would put it on a commit."""
    git = Git.find(root)
    listed = git.text("config", "-z", "--get-regexp", r"^user\.(name|email)$", check=False) if git else ""
    settings = dict(entry.partition("\n")[::2] for entry in listed.split("\0"))
    name, email = settings.get("user.name", ""), settings.get("user.email")
    known = f"{name} <{email}>".strip() if email else name
    return known or os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"


_GITLINK = re.compile(rf"{SUBMODULE} ([0-9a-f]{{40,64}})")


def files_at(git: Git, commit: str) -> dict[str, str]:
    """Each file's content."""
    entries = [entry.partition("\t") for entry in git.text("ls-tree", "-rz", commit).split("\0")]
    files = {path: f"{entry[:6]} {entry.split()[2]}" for entry, _, path in entries if path}
    for path in [path for path, content in files.items() if content.startswith(SUBMODULE)]:
        files |= files_behind(git.root, path, files.pop(path))
    return files


def files_behind(root: str, path: str, content: str | None) -> dict[str, str]:
    """The files that one entry stands for. A gitlink stays one if its commit is not here, or has a .arc/."""
    if content is None:
        return {}
    folder, link = os.path.join(root, path), _GITLINK.fullmatch(content)
    if link and os.path.realpath(folder) == os.path.normpath(folder) and os.path.lexists(f"{folder}/.git"):
        git = Git(folder, folder)
        if git.commit(link[1]) and not os.path.isdir(f"{folder}/.arc"):
            return {f"{path}/{name}": entry for name, entry in files_at(git, link[1]).items()}
    return {path: content}
