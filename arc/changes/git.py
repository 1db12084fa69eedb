"""Asks git. Nothing here writes to the repository, or runs a program that the repository names."""

import os
import subprocess
from collections.abc import Iterable
from functools import cached_property

from arc.model.errors import ArcError
from arc.storage.files import git_top

_SETTINGS = ("core.fsmonitor=false", "log.showSignature=false", "safe.bareRepository=explicit")
# Set when Arc runs inside a git hook, and then meant for that one repository only.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_UNFINISHED = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}


def content(mode: str, blob: str) -> str | None:
    return None if mode == "000000" else f"{mode} {blob}"


class Git:
    """Git as seen from a project's root, which may lie below the top of the work tree."""

    def __init__(self, root: str, top: str) -> None:
        self.root = root
        self.prefix = "" if root == top else os.path.relpath(root, top).replace(os.sep, "/") + "/"

    @classmethod
    def find(cls, root: str) -> "Git | None":
        top = git_top(root)
        return cls(root, top) if top else None

    def run(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
        """Standard output. Without `check`, a failure gives none."""
        environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_NO_LAZY_FETCH": "1"}
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
        try:
            done = subprocess.run(command, cwd=self.root, env=environment, input=stdin, capture_output=True)
        except OSError as error:
            raise ArcError(
                "git_failed", f"Cannot run git: {error.strerror}.", "Put git on the PATH."
            ) from None
        if done.returncode and check:
            message = f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}"
            raise ArcError("git_failed", message, "Mend what git reports, then try again.")
        return b"" if done.returncode else done.stdout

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

    def blobs(self, ids: Iterable[str], limit: int) -> dict[str, bytes]:
        """The content of those that exist and are no larger than `limit`."""
        asked = "".join(f"{id}\n" for id in set(ids) if id.isprintable())  # they may come from a cloned state
        listed = self.text("cat-file", "--batch-check", stdin=asked)
        rows = [row for line in listed.splitlines() if len(row := line.split()) == 3 and row[1] == "blob"]
        sizes = {id: int(size) for id, _, size in rows if int(size) <= limit}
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
        folder = self.text("rev-parse", "--absolute-git-dir")
        return next((kind for name, kind in _UNFINISHED.items() if os.path.exists(f"{folder}/{name}")), None)

    def worktrees(self) -> list[str]:
        """This project's root in each of the repository's other work trees."""
        lines = self.text("worktree", "list", "--porcelain", check=False).split("\n")
        tops = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
        return [root for top in tops if (root := os.path.realpath(f"{top}/{self.prefix}")) != self.root]


def user(root: str) -> str:
    """Who is at this checkout, as git would put it on a commit."""
    git = Git.find(root)
    name, email = (git.text("config", f"user.{key}", check=False) if git else "" for key in ("name", "email"))
    known = f"{name} <{email}>".strip() if email else name
    return known or os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"
