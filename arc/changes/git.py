"""What Arc asks git about one repository. It works on a private index, and so writes nothing in .git."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from arc.rules.errors import ArcError
from arc.store.git import git_folder, git_top, run_git, shared_folder

SUBMODULE = "160000"
TRUNKS = ("main", "master", "develop", "trunk")
_GITLINK = re.compile(rf"{SUBMODULE} ([0-9a-f]{{40,64}})")
_SIZE = re.compile(r"^(\w+) blob (\d+)$", re.MULTILINE)
_UNFINISHED = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}
_ATTEMPTS = 5


class Git:
    """Git as seen from a project's root, which may lie below the top of the work tree."""

    def __init__(self, root: str, top: str, variables: Mapping[str, str] | None = None) -> None:
        self.root, self.top = root, top
        self.folder, self.shared_folder = git_folder(top), shared_folder(top)
        self.variables = dict(variables or {})
        self.prefix = "" if root == top else os.path.relpath(root, top).replace(os.sep, "/") + "/"

    @classmethod
    def find(cls, root: str) -> "Git | None":
        top = git_top(root)
        return cls(root, top) if top else None

    def using(self, **variables: str) -> "Git":
        """The same repository, with more environment variables."""
        return Git(self.root, self.top, self.variables | variables)

    def run(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
        """Standard output. Without `check`, a failure gives none."""
        variables = {"GIT_LITERAL_PATHSPECS": "1", **self.variables}
        failed, output, complaint = run_git(self.root, arguments, stdin, variables)
        if failed and check:
            message = f"git failed: {complaint.decode(errors='replace').strip()}"
            raise ArcError("git_failed", message, "Mend what git reports, then try again.")
        return b"" if failed else output

    def text(self, *arguments: str, stdin: str = "", check: bool = True) -> str:
        output = self.run(*arguments, stdin=stdin.encode(errors="surrogateescape"), check=check)
        return output.decode(errors="surrogateescape").removesuffix("\n")

    def commit(self, revision: str) -> str | None:
        if revision.startswith("-") or not revision.isprintable():
            return None
        return self.text("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}", check=False) or None

    @cached_property
    def head(self) -> str | None:
        return self.commit("HEAD")

    def merge_base(self, base: str, tip: str) -> str | None:
        # CI checks out a merge onto the base with no history. Git hides its parents, but the commit names them.
        if f"\nparent {base}\n" in self.text("cat-file", "commit", tip).partition("\n\n")[0]:
            return base
        return self.text("merge-base", base, tip, check=False) or None

    def entries(self, commit: str | None) -> dict[str, str]:
        """Each file's content, which is its mode and its blob's id. A submodule is one entry."""
        rows = (
            [row.partition("\t") for row in self.text("ls-tree", "-rz", commit).split("\0")] if commit else []
        )
        return {path: f"{entry[:6]} {entry.split()[2]}" for entry, _, path in rows if path}

    def file_at(self, commit: str, path: str, limit: int) -> bytes | None:
        return next(iter(self.blobs([f"{commit}:./{path}"], limit).values()), None)

    def having(self, commits: Iterable[str], path: str) -> set[str]:
        """Those of the commits that have this file."""
        asked = list(commits)
        lines = "".join(f"{commit}:./{path}\n" for commit in asked)
        answers = self.text("cat-file", "--batch-check", stdin=lines, check=False).splitlines()
        return {commit for commit, answer in zip(asked, answers, strict=False) if _SIZE.match(answer)}

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """The size of each blob that exists."""
        asked = set(filter(str.isprintable, ids))  # they may come from a cloned state
        if not asked:
            return {}
        try:
            rows = _SIZE.findall(self.text("cat-file", "--batch-check", stdin="\n".join(asked) + "\n"))
        except ArcError:  # in a partial clone, an older git stops at a blob that it has not fetched
            everything = self.text("cat-file", "--batch-check", "--batch-all-objects")
            rows = [row for row in _SIZE.findall(everything) if row[0] in asked]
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
        gone = self.text("rev-list", "-1", commit, "--", path, check=False)
        options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id", "--relative")
        words = self.text("diff-tree", *options, gone).split("\0") if gone else []
        return dict(zip(words[1::3], words[2::3], strict=True)).get(path)

    def unfinished(self) -> str | None:
        """The merge or rebase that has stopped halfway, if one has."""
        return next(
            (kind for name, kind in _UNFINISHED.items() if os.path.exists(f"{self.folder}/{name}")), None
        )

    def with_private_index(self, path: str) -> "Git":
        """A copy of the index, which knows the modes and line ends that the files were committed with."""
        with suppress(FileNotFoundError), open(f"{self.folder}/index", "rb") as source:
            with open(path, "wb") as copy:
                copy.write(source.read())
            # Git rereads each file that is as new as the index, so the copy must be no newer.
            written = os.fstat(source.fileno()).st_mtime_ns
            os.utime(path, ns=(written, written))
        return self.using(GIT_INDEX_FILE=path)

    def enter(self, contents: Mapping[str, str]) -> None:
        """Put contents into the private index, with no flags."""
        if rows := [f"{content}\t{self.prefix}{path}" for path, content in contents.items()]:
            self.text("update-index", "-z", "--index-info", stdin=separated(rows))

    def add(self, paths: Iterable[str], *, copying: bool) -> None:
        """As `git add`, for the paths that can be read. Unless `copying`, the files are only hashed."""
        command = ["update-index", "--add", "--remove", "--replace", "-z"]
        # Above the threshold git writes one pack, which is far quicker than a file for each blob.
        command = ["-c", "core.bigFileThreshold=1", *command] if copying else [*command, "--info-only"]
        for attempt in range(1, _ATTEMPTS + 1):
            paths = [path for path in paths if is_readable(f"{self.root}/{path}")]
            try:
                self.text(*command, "--stdin", stdin=separated(paths))
                return
            except ArcError:  # a temporary file can go while git reads it
                if attempt == _ATTEMPTS:
                    raise


def git_user(root: str) -> str:
    """Who is at this checkout, as git would put it on a commit."""
    git = Git.find(root)
    listed = git.text("config", "-z", "--get-regexp", r"^user\.(name|email)$", check=False) if git else ""
    settings = dict(entry.partition("\n")[::2] for entry in listed.split("\0"))
    name, email = settings.get("user.name", ""), settings.get("user.email")
    known = f"{name} <{email}>".strip() if email else name
    return known or os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"


def files_at(git: Git, commit: str) -> dict[str, str]:
    return files_behind(git.root, git.entries(commit))


def files_behind(root: str, entries: Mapping[str, str]) -> dict[str, str]:
    """With a submodule's files in its place, unless its commit is not here or it has a .arc/ of its own."""
    files = dict(entries)
    for path, link in ((path, link) for path in entries if (link := _GITLINK.fullmatch(entries[path]))):
        folder = os.path.join(root, path)
        if os.path.realpath(folder) == os.path.normpath(folder) and os.path.lexists(f"{folder}/.git"):
            git = Git(folder, folder)
            if git.commit(link[1]) and not os.path.isdir(f"{folder}/.arc"):
                del files[path]
                files |= {f"{path}/{name}": entry for name, entry in files_at(git, link[1]).items()}
    return files


def git_content(mode: str, blob: str) -> str | None:
    return None if mode == "000000" else f"{mode} {blob}"


def separated(words: Iterable[str]) -> str:
    """For a command that reads with `-z`."""
    return "".join(f"{word}\0" for word in words)


def is_readable(path: str) -> bool:
    return os.path.islink(path) or (os.path.isfile(path) and os.access(path, os.R_OK))
