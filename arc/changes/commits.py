"""A task's changes as this checkout sees them: its commits, with the uncommitted files on top."""

from collections.abc import Callable
from typing import NamedTuple

from arc.changes import reflog
from arc.changes.git import SUBMODULE, Git, content
from arc.changes.tree import Tree
from arc.model.records import Change

Files = dict[str, Change]
_DEFAULT_BRANCH = "origin/HEAD"
_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=none")


class Start(NamedTuple):
    head: str | None
    time: float
    mark: list[list[object]] | None
    """Where the reflog ended when the task was taken up here, if it was."""
    began_here: bool
    last_recorded: str | None
    """HEAD at the task's latest submission, whose record stands for all before it."""


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    files: Files


def seen(tree: Tree, start: Start, state_path: str, in_scope: Callable[[str], bool]) -> Files:
    assert tree.git
    git, dirty = tree.git, tree.listing.dirty
    if not git.head or git.head == start.head:
        return dict(tree.dirty)
    first = git.commit(start.head) if start.head else None
    since = [f"^{first}"] if first else [f"--since=@{int(start.time)} +0000"] if start.head else []
    changes, arrived = _committed(git, start, since, state_path, in_scope)
    changes = _then(changes, dirty)

    # HEAD can move under a file that stays as it was: a soft reset, or a pull that leaves a submodule behind.
    for path, moved in diff(git, first, git.head).items() if first and changes else ():
        untouched = path in changes and changes[path]["after"] == moved["before"]
        if untouched and (path not in arrived or (moved["before"] or "").startswith(SUBMODULE)):
            del changes[path]
    return tree.file_by_file(changes)


def diff(git: Git, old: str, new: str) -> Files:
    words = git.text("diff-tree", "-r", *_RAW, old, new).split("\0")
    return {path: _change(word) for word, path in zip(words[::2], words[1::2], strict=False)}


def _committed(
    git: Git, start: Start, since: list[str], state_path: str, in_scope: Callable[[str], bool]
) -> tuple[Files, set[str]]:
    """The task's changes up to HEAD, and the paths that other work changed."""
    entries = reflog.read(git)
    made = reflog.made(git, entries, reflog.first_after(entries, start.mark, start.time))
    unexplained = _unexplained(git, entries, start, since, state_path)
    so_far: dict[str, Files] = {}
    arrived: set[str] = set()
    for commit in _log(git, since):
        inherited = [so_far.get(parent, {}) for parent in commit.parents] or [{}]
        if len(commit.parents) > 1:
            by_hand = commit.id in made.merges or commit.id in made.commits
            so_far[commit.id] = _through_merge(git, commit, inherited, by_hand)
            continue
        # Someone else's work on this task comes with its state, or after it and within its scope.
        here = commit.id in made.commits
        whole = commit.id in unexplained or (state_path in commit.files and not here)
        related = state_path in inherited[0] or commit.id in made.elsewhere
        own = {
            path: change
            for path, change in commit.files.items()
            if whole or (here and path in made.edited) or (related and in_scope(path))
        }
        arrived.update(commit.files.keys() - own.keys())
        so_far[commit.id] = _then(inherited[0], own) if own else inherited[0]
    return so_far.get(git.head or "", {}), arrived


def _then(earlier: Files, later: Files) -> Files:
    return earlier | {
        p: {"before": earlier.get(p, c)["before"], "after": c["after"]} for p, c in later.items()
    }


def _through_merge(git: Git, merge: _Commit, inherited: list[Files], by_hand: bool) -> Files:
    if not by_hand and all(side == inherited[0] for side in inherited):
        return inherited[0]
    steps = [diff(git, parent, merge.id) for parent in merge.parents]
    base = git.text("merge-base", *merge.parents[:2], check=False) if by_hand else None
    brought = [diff(git, base, parent) if base else {} for parent in merge.parents]
    result = {path: change for side in reversed(inherited) for path, change in side.items()}
    for path, change in result.items():
        side = next(i for i, files in enumerate(inherited) if path in files)
        other = 1 if side == 0 else 0
        step = steps[side].get(path)
        if not step and path in brought[other]:  # a conflict, settled by keeping the task's version
            step = {"before": change["after"], "after": change["after"]}
        if not step or step["before"] != change["after"] or inherited[other].get(path) == change:
            continue  # the merge left the file alone, or other work had already built on the task's
        # Where the other line changed the file too, the task's change now stands on that.
        theirs = steps[other][path]["before"] if path in steps[other] else step["after"]
        result[path] = {
            "before": change["before"] if path in inherited[other] else theirs,
            "after": step["after"],
        }
    # What the merge changed although there was no conflict to settle.
    slipped_in = (steps[0].keys() & steps[1].keys()) - (brought[0].keys() & brought[1].keys()) if base else ()
    return _then(result, {path: steps[1 if path in brought[1] else 0][path] for path in slipped_in})


def _unexplained(
    git: Git, entries: list[reflog.Entry], start: Start, since: list[str], state_path: str
) -> set[str]:
    if start.began_here and reflog.reaches_back(entries, start.mark, start.time):
        return set()
    tips = reflog.unexplained_tips(entries, git.head or "")
    explained = [start.last_recorded]
    # A default branch that has never heard of the task holds none of its work.
    if (
        not git.text("ls-tree", _DEFAULT_BRANCH, "--", state_path, check=False)
        and git.commit(_DEFAULT_BRANCH) not in tips
    ):
        explained.append(_DEFAULT_BRANCH)
    limits = [f"^{commit}" for name in explained if name and (commit := git.commit(name))]
    return set(git.text("rev-list", *tips, *since, *limits, "--").split())


def _log(git: Git, since: list[str]) -> list[_Commit]:
    """Parents first."""
    output = git.text("log", *_RAW, "--root", "--topo-order", "--format=%H %P", "HEAD", *since, "--")
    commits: list[_Commit] = []
    words = iter(output.split("\0"))
    for word in words:
        if word.lstrip("\n").startswith(":"):
            commits[-1].files[next(words)] = _change(word)
        elif word.strip():
            id, *parents = word.split()
            commits.append(_Commit(id, parents, {}))
    roots = [commit for commit in commits if not commit.parents]
    if roots and git.text("rev-parse", "--is-shallow-repository") == "true":
        for root in roots:  # where a shallow clone ends, every file looks new
            root.files.clear()
    return commits[::-1]


def _change(raw: str) -> Change:
    old_mode, new_mode, old, new, _ = raw.lstrip("\n:").split(" ")
    return {"before": content(old_mode, old), "after": content(new_mode, new)}
