"""A task's changes as this checkout sees them: its commits, with the uncommitted files on top."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from arc.changes.attribution import is_same
from arc.changes.git import SUBMODULE, Git, content
from arc.changes.origins import Origins, Start
from arc.changes.tree import Tree, sides
from arc.model.records import Change, Files

_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=none")
_MOST_LEFT_BEHIND = 500


class Seen(NamedTuple):
    files: Files
    moved: Files | None
    """How HEAD differs from where the task began, if git can still tell."""


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    files: Files


def seen(tree: Tree, start: Start, in_scope: Callable[[str], bool]) -> Seen:
    assert tree.git
    git, dirty = tree.git, dict(tree.listing.dirty)
    # HEAD says nothing of an inner repository that is not a submodule.
    for path in dirty.keys() & start.gitlinks.keys() & tree.parts.keys():
        if not dirty[path]["before"] and tree.listing.is_untracked(path):
            dirty[path] = {"before": start.gitlinks[path], "after": dirty[path]["after"]}
    if not git.head or git.head == start.head:
        return Seen(tree.file_by_file(dirty), {})
    origins = Origins(git, tree.listing.branch, start)
    changes, arrived = _committed(tree, origins, start.state_path, in_scope)
    changes = _then(changes, dirty)

    # HEAD can move under a file that stays as it was: a soft reset, or a pull that leaves a submodule behind.
    moved = diff(git, origins.first, git.head) if origins.first else None
    for path, move in (moved or {}).items():
        untouched = path in changes and changes[path]["after"] == move["before"]
        if untouched and (path not in arrived or (move["before"] or "").startswith(SUBMODULE)):
            del changes[path]
    return Seen(tree.file_by_file(changes), moved)


def diff(git: Git, old: str, new: str) -> Files:
    words = git.text("diff-tree", "-r", *_RAW, old, new).split("\0")
    return {path: _change(word) for word, path in zip(words[::2], words[1::2], strict=False)}


def _committed(
    tree: Tree, origins: Origins, state_path: str, in_scope: Callable[[str], bool]
) -> tuple[Files, set[str]]:
    """The task's changes up to HEAD, and the paths that other work changed."""
    assert tree.git
    commits = _log(tree.git, ["HEAD", *origins.since])
    rewritten = _Rewritten(tree, origins, commits)
    so_far: dict[str, Files] = {}
    arrived: set[str] = set()
    for commit in commits:
        inherited = [so_far.get(parent, {}) for parent in commit.parents] or [{}]
        if len(commit.parents) > 1:
            so_far[commit.id] = _through_merge(tree.git, commit, inherited, origins.is_own(commit.id))
            continue
        # Someone else's work on this task comes with its state, or after it and within its scope.
        if origins.is_own(commit.id) or state_path in commit.files:
            first_touched = {path: c for path, c in commit.files.items() if path not in inherited[0]}
            repeated = rewritten.among(first_touched)
            own = {path: change for path, change in commit.files.items() if path not in repeated}
        elif state_path in inherited[0]:
            own = {path: change for path, change in commit.files.items() if in_scope(path)}
        else:
            own = {}
        arrived.update(commit.files.keys() - own.keys())
        so_far[commit.id] = _then(inherited[0], own) if own else inherited[0]
    return so_far.get(tree.git.head or "", {}), arrived


class _Rewritten:
    """Older work and other people's, which a rebase, an amend or a reword here put into new commits."""

    def __init__(self, tree: Tree, origins: Origins, commits: list[_Commit]) -> None:
        self._tree, self._origins = tree, origins
        self._in_head = {id for commit in commits for id in (commit.id, *commit.parents)}

    def among(self, files: Files) -> set[str]:
        pairs = [(path, original) for path in files for original in self._originals.get(path, [])]
        same = {path for path, original in pairs if original == files[path]}
        moved = [(p, c) for p, c in pairs if p not in same and c["before"] != files[p]["before"]]
        self._tree.load_lines(side for p, c in moved for side in (*sides({p: c}), *sides({p: files[p]})))
        for path, original in moved:
            patched = self._tree.with_patches({path: original})[path]
            if is_same(path, patched, files[path], self._tree.lines, exactly=True):
                same.add(path)
        return same

    @cached_property
    def _originals(self) -> dict[str, list[Change]]:
        """The changes of the commits that HEAD left behind and that were not the task's, singly and squashed."""
        assert self._tree.git
        visited = {self._origins.first, *(entry.commit for entry in self._origins.entries)}
        tips = [tip for tip in visited - self._in_head if tip]
        limit = f"--max-count={_MOST_LEFT_BEHIND}"
        result: dict[str, list[Change]] = {}
        for commit in _log(self._tree.git, [limit, "--stdin", "^HEAD"], tips) if tips else ():
            if self._origins.is_own(commit.id):
                continue
            for path, change in commit.files.items():
                earlier = result.setdefault(path, [])
                if earlier:
                    earlier.append({"before": earlier[0]["before"], "after": change["after"]})
                earlier.append(change)
        return result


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


def _log(git: Git, span: list[str], tips: Sequence[str] = ()) -> list[_Commit]:
    """Parents first."""
    options = ("--root", "--topo-order", "--format=%H %P")
    output = git.text("log", *_RAW, *options, *span, "--", stdin="".join(f"{tip}\n" for tip in tips))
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
