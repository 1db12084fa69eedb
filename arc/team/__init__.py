"""Work that travels through git. A `Branch` is HEAD, the base whose rules apply, and the commit where they parted."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from arc.changes.git import Git, files_at
from arc.changes.tree import Tree, counts
from arc.changes.work import USUAL_BASES, first_known
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.task import Task
from arc.rules.text import some
from arc.store import Store, tasks
from arc.store.settings import load_config
from arc.store.state import parse_state, state_path

# What `arc init` writes beside the config.
CI_WORKFLOW = ".github/workflows/arc.yml"
PRE_COMMIT = ".pre-commit-config.yaml"
SECRETS_BASELINE = ".secrets.baseline"
IGNORE_FILES = {"prettier": ".prettierignore", "markdownlint": ".markdownlintignore"}

_TASK_FILE = re.compile(r"\.arc/(?:states/([^/]+)\.state\.json|(?:plans|reports)/([^-/]+)-[^/]*\.md)")


class Branch:
    def __init__(self, store: Store, base: str | None) -> None:
        git = Git.find(store.root)
        if not git or not git.head:
            raise ArcError("no_commit", "There is no commit to check.", "Run it in a repository with one.")
        names = USUAL_BASES if base is None else [base]
        if not (found := first_known(git, names)):
            hint = "Fetch the branch that this one will be merged into, and name it: --base origin/BRANCH"
            raise ArcError("unknown_base", f"Git knows no commit by the name {some(names)}.", hint)
        self.name, tip = found[0].removeprefix("refs/remotes/"), found[1]
        if not (fork := git.merge_base(tip, git.head)):
            hint = "In a shallow clone, run `git fetch --unshallow` (actions/checkout: `fetch-depth: 0`)."
            raise ArcError("no_merge_base", f"HEAD and {self.name} have no commit in common here.", hint)
        self.git, self.tree = git, Tree(store.root)
        self.head, self.base, self.fork = (CommitFiles(git, commit) for commit in (git.head, tip, fork))
        self.changed = sorted({path for path, _ in self.fork.contents.items() ^ self.head.contents.items()})
        try:
            self.settings = load_config(self.base, remember=False)
        except ArcError as error:
            raise ArcError(error.code, f"On {self.name}: {error.message}", error.hint) from None

    @cached_property
    def task_files(self) -> dict[str, list[str]]:
        """The changed files in .arc/, by the id of their task."""
        found: dict[str, list[str]] = {}
        for named in filter(None, map(_TASK_FILE.fullmatch, self.changed)):
            id = named[1] or named[2]
            if state_path(id) in self.head.contents or state_path(id) in self.fork.contents:
                found.setdefault(id, []).append(named[0])
        return dict(sorted(found.items()))

    @cached_property
    def adoption(self) -> list[str]:
        """The files by which this branch sets Arc up, if the base has no settings yet.

        Beside a task, settings alone are no adoption: they may be that task's doing.
        """
        settings = list(filter(_is_setting, self.changed))
        if not settings or any(map(_is_setting, [*self.base.contents, *self.fork.contents])):
            return []
        if self.task_files and CI_WORKFLOW not in self.changed:
            return []
        beside = (CI_WORKFLOW, PRE_COMMIT, SECRETS_BASELINE, *IGNORE_FILES.values())
        return [*settings, *(path for path in self.changed if path in beside)]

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

    def bases_during(self, task: Task) -> Iterator["CommitFiles"]:
        yield from (self.base, self.fork)
        if commit := self.git.commit((task.beginning and task.beginning["head"]) or ""):
            yield CommitFiles(self.git, self.git.merge_base(self.base.commit, commit) or self.fork.commit)

    def ignoring(self, path: str) -> str:
        """If git ignores the path, a sentence to add to a message."""
        git = self.git.using(GIT_LITERAL_PATHSPECS="0")
        options = ("--verbose", "--no-index", "-z", "--stdin")
        rule = git.text("check-ignore", *options, stdin=f"./{path}\0", check=False).split("\0")
        is_ignored = len(rule) > 2 and not rule[2].startswith("!")
        return f" Git ignores Arc's files ({rule[0]}:{rule[1]})." if is_ignored else ""


class CommitFiles(Store):
    """The project as a commit has it, for reading only."""

    def __init__(self, git: Git, commit: str) -> None:
        super().__init__(git.root)
        self.git, self.commit, self.contents = git, commit, files_at(git, commit)

    def names(self, folder: str) -> list[str]:
        inside = (path.removeprefix(f"{folder}/") for path in self.contents if path.startswith(f"{folder}/"))
        return sorted({path.partition("/")[0] for path in inside})

    def read(self, path: str, limit: int) -> bytes | None:
        if path not in self.contents:
            return None
        blob = self.contents[path][7:]
        content = self.git.blobs([blob], limit).get(blob)
        if content is None:
            message = f"{path} in {self.commit[:8]} is larger than {limit // 1024:,} KB, or not fetched."
            raise ArcError("too_large", message, "Shorten it, or fetch the commit with its files.")
        return content


def _is_setting(path: str) -> bool:
    return path.startswith(".arc/") and counts(path)
