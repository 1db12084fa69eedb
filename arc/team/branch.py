"""HEAD, the base whose rules apply, and the commit at which they parted."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from arc.changes.git import Git, files_at
from arc.changes.tree import Tree
from arc.changes.work import USUAL_BASES, first_known
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.task import Task
from arc.rules.text import some
from arc.store import Store, tasks
from arc.store.settings import load_config
from arc.store.state import STATE_SUFFIX, STATES, parse_state, state_path


class CommitFiles(Store):
    """For reading only."""

    def __init__(self, git: Git, commit: str) -> None:
        super().__init__(git.root)
        self.git = git
        self.commit = commit

    @cached_property
    def contents(self) -> dict[str, str]:
        return files_at(self.git, self.commit)

    def names(self, folder: str) -> list[str]:
        inside = (path.removeprefix(f"{folder}/") for path in self.contents if path.startswith(f"{folder}/"))
        return sorted({path.partition("/")[0] for path in inside})

    def read(self, path: str, limit: int) -> bytes | None:
        if path not in self.contents:
            return None
        blob = self.contents[path][7:]
        content = self.git.blobs([blob], limit).get(blob)
        if content is None:
            message = (
                f"{path} in commit {self.commit[:8]} is larger than {limit // 1024:,} KB, or not fetched."
            )
            raise ArcError("too_large", message, "Shorten it, or fetch the commit with its files.")
        return content


_TASK_FILE = re.compile(r"\.arc/(?:plans|reports)/([^-/]+)-[^/]*\.md")


def owner_of(path: str) -> str | None:
    """The id in the name of a plan or a report."""
    named = _TASK_FILE.fullmatch(path)
    return named[1] if named else None


class Branch:
    def __init__(self, store: Store, base: str | None) -> None:
        git = Git.find(store.root)
        if not git or not git.head:
            raise ArcError(
                "no_commit", "There is no commit to check.", "Run it in a git repository with one."
            )
        names = USUAL_BASES if base is None else [base]
        if not (found := first_known(git, names)):
            hint = "Fetch the branch that this one will be merged into, and name it: --base origin/BRANCH"
            raise ArcError("unknown_base", f"Git knows no commit by the name {some(names)}.", hint)
        self.name, tip = found[0].removeprefix("refs/remotes/"), found[1]
        if not (fork := git.merge_base(tip, git.head)):
            hint = (
                "If this clone is shallow, run `git fetch --unshallow` (actions/checkout: `fetch-depth: 0`)."
            )
            raise ArcError("no_merge_base", f"HEAD and {self.name} have no commit in common here.", hint)
        self.git = git
        self.head, self.base, self.fork = (CommitFiles(git, commit) for commit in (git.head, tip, fork))
        self.checkout, self.tree = store, Tree(store.root)
        """Only for notes and hints: the verdict rests on the commits alone."""
        try:
            self.settings = load_config(self.base, remember=False)
        except ArcError as error:
            raise ArcError(error.code, f"On {self.name}: {error.message}", error.hint) from None

    @cached_property
    def changed(self) -> list[str]:
        return sorted({path for path, _ in self.fork.contents.items() ^ self.head.contents.items()})

    @cached_property
    def task_files(self) -> dict[str, list[str]]:
        """The changed files in .arc/ that go by each task's id."""
        found: dict[str, list[str]] = {}
        for path in self.changed:
            folder, _, name = path.rpartition("/")
            if folder == STATES and name.endswith(STATE_SUFFIX):
                found.setdefault(name.removesuffix(STATE_SUFFIX), []).append(path)
            elif (owner := owner_of(path)) and self._has_state(owner):
                found.setdefault(owner, []).append(path)
        return dict(sorted(found.items()))

    def finished_before(self, task_id: str) -> bool:
        """Then its approvals are spent: they cannot be used for a second change."""
        with suppress(ArcError):
            return (earlier := tasks.read(self.fork, task_id)) is not None and earlier.closed
        return False

    def versions(self, task_id: str) -> Iterator[tuple[str, Task]]:
        """The task in each commit of the branch that changed it, the latest first, and at the fork."""
        path, span = state_path(task_id), ("--full-history", self.head.commit, f"^{self.fork.commit}")
        for commit in [*self.git.text("rev-list", *span, "--", path).split(), self.fork.commit]:
            with suppress(ArcError):  # a damaged version has no events to lose
                if content := self.git.file_at(commit, path, limits.STATE_BYTES):
                    yield commit, Task(parse_state(task_id, content))

    def bases_during(self, task: Task) -> Iterator[CommitFiles]:
        yield from (self.base, self.fork)
        if commit := self.git.commit((task.beginning and task.beginning["head"]) or ""):
            yield CommitFiles(self.git, self.git.merge_base(self.base.commit, commit) or self.fork.commit)

    def ignore_rule(self, path: str) -> str | None:
        """Where the rule stands by which git ignores a path, such as `.gitignore:3`."""
        git = self.git.using(GIT_LITERAL_PATHSPECS="0")
        options = ("--verbose", "--no-index", "-z", "--stdin")
        words = git.text("check-ignore", *options, stdin=f"./{path}\0", check=False).split("\0")
        if len(words) < 3 or words[2].startswith("!"):
            return None
        return f"{words[0]}:{words[1]}"

    def _has_state(self, task_id: str) -> bool:
        return state_path(task_id) in self.head.contents or state_path(task_id) in self.fork.contents


def typed(*words: str, into: str | None = None) -> str:
    redirection = f" > {shlex.quote(into)}" if into else ""
    return f"`{shlex.join(words)}{redirection}`"


def restoring(commit: str, paths: Iterable[str]) -> str:
    """It also removes a file that the commit lacks."""
    return typed("git", "restore", f"--source={commit[:12]}", "--staged", "--worktree", "--", *paths)
