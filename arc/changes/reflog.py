"""Which commits were made in this checkout. Only the reflog can tell them from those that arrived."""

import re
from typing import NamedTuple

from arc.changes.git import Git

_MARK_ENTRIES = 3
_REPLAYED = re.compile(
    r"(rebase|pull)[^:]*\((pick|reword|squash|fixup|edit|continue|merge)\)|rebase: (?!fast-)"
)
_MERGED = re.compile(r"(merge|pull)[^:]*: Merge made|commit \(merge\)")
_ONLY_MOVED = re.compile(
    r"(checkout|clone|reset|merge|pull|rebase|initial pull|branch|fetch)\b|$", re.IGNORECASE
)
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (\S+)")
_REBASED = re.compile(r"rebase.*: returning to refs/heads/(\S+)")


class Entry(NamedTuple):
    commit: str
    time: int
    action: str
    authored: int


class Made(NamedTuple):
    commits: set[str]
    """Made on this branch, or rewritten here by a rebase, which also rewrites commits older than the task."""
    edited: set[str]
    """The paths that were really edited in those."""
    merges: set[str]
    elsewhere: set[str]
    """Made here, but on another branch."""


def read(git: Git) -> list[Entry]:
    """The oldest first."""
    log = git.text(
        "log", "--walk-reflogs", "--date=unix", "--format=%H %at %gd %gs", "HEAD", "--", check=False
    )
    rows = re.findall(r"^(\w+) (\d*) \S*@\{(\d+)\} ?(.*)$", log, re.MULTILINE)
    return [Entry(id, int(time), action, int(authored or 0)) for id, authored, time, action in reversed(rows)]


def mark(entries: list[Entry]) -> list[list[object]]:
    """Names the present end of the reflog. Neither a count nor a time would do: entries expire, and share seconds."""
    return [list(entry) for entry in entries[-_MARK_ENTRIES:]]


def first_after(entries: list[Entry], marked: list[list[object]] | None, time: float) -> int:
    if marked is not None:
        for i in range(len(entries) + 1):
            if [list(entry) for entry in entries[i : i + len(marked)]] == marked:
                return i + len(marked)
    return next((i for i, entry in enumerate(entries) if entry.time >= int(time)), len(entries))


def reaches_back(entries: list[Entry], marked: list[list[object]] | None, time: float) -> bool:
    """Does the reflog still hold all that happened since the mark?"""
    if not entries or marked is None:
        return False
    return not marked or entries[0].time < int(time) or any(list(entry) == marked[-1] for entry in entries)


def made_here(git: Git, path: str) -> bool:
    """Was this file first committed in this checkout?"""
    added = git.text("log", "-1", "--diff-filter=A", "--format=%H", "HEAD", "--", path, check=False)
    return any(e.commit == added and not _ONLY_MOVED.match(e.action) for e in read(git))


def unexplained_tips(entries: list[Entry], head: str) -> list[str]:
    """The commits that this checkout began with. Who made the history behind them, it cannot know."""
    tips = []
    for entry in entries:
        if entry.action and not entry.action.startswith(("clone", "checkout", "reset: moving to HEAD")):
            break
        tips.append(entry.commit)
    if entries and not tips:  # older entries have expired
        return [f"{entries[0].commit}^@"]
    return tips or [head]


def made(git: Git, entries: list[Entry], start: int) -> Made:
    here = _on_this_branch(entries, start)
    result = Made(set(), set(), set(), set())
    comparisons = []
    new_commits = set()  # by what a rebase keeps of them: the author's time and the subject
    for i in range(start, len(entries)):
        commit, _, action, authored = entries[i]
        identity = (authored, action.partition(": ")[2])
        edits = not (_MERGED.match(action) or _ONLY_MOVED.match(action))
        if i not in here:
            result.elsewhere.update([commit] if edits or _REPLAYED.match(action) else [])
        elif _REPLAYED.match(action):
            result.commits.add(commit)
            comparisons += [f"{commit}\n"] if identity in new_commits else []
        elif _MERGED.match(action):
            result.merges.add(commit)
        elif edits:
            result.commits.add(commit)
            amended = i > 0 and action.startswith("commit (amend)")
            new_commits.update([] if amended else [identity])
            comparisons.append(f"{commit} {entries[i - 1].commit}\n" if amended else f"{commit}\n")
    if comparisons:
        arguments = (
            "--stdin",
            "-r",
            "-z",
            "--root",
            "--name-only",
            "--no-commit-id",
            "--no-renames",
            "--relative",
        )
        result.edited.update(git.text("diff-tree", *arguments, stdin="".join(comparisons)).split("\0"))
    return result


def _on_this_branch(entries: list[Entry], start: int) -> set[int]:
    """The entries of the present branch, with those of the branches that it was made from."""
    by_branch: dict[str, set[int]] = {}
    here: set[int] = set()
    for i in range(start, len(entries)):
        if move := _CHECKOUT.match(entries[i].action):
            by_branch[move[1]] = here
            branched = move[2] not in by_branch and i > 0 and entries[i].commit == entries[i - 1].commit
            here = set(here if branched else by_branch.get(move[2], ()))
        elif rebased := _REBASED.match(entries[i].action):
            here |= by_branch.get(rebased[1], set())
        else:
            here.add(i)
    return here
