"""A change is the diff from the merge base, less what is known to explain it.

For a task, that is what differed when it began (`History`). For a follow-up and `arc check`, it is what the
finished tasks had approved (`Claims`). A push moves the merge base past the task's own commits, so those are
first taken out of it again.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

from arc.changes import patch
from arc.changes.git import SUBMODULE, TRUNKS, Git, git_content
from arc.changes.tree import Tree, counts
from arc.rules.scope import is_reserved
from arc.rules.shapes import Change, Files
from arc.rules.task import Task
from arc.store.state import state_path

_RAW = "-r -z --root --raw --no-abbrev --no-renames --relative --ignore-submodules=none"
_RAW_ROW = re.compile(r":(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0|(\w+)\0")
# A reflog's message reads "COMMAND: SUBJECT". A command may hold colons, but none before a space.
_MADE = re.compile(
    r"(commit|cherry-pick|revert|am)\b|((?!: ).)*\((pick|reword|squash|fixup|edit|continue)\): "
)
_PULLED = re.compile(r"pull(?:(?!: | \.[ :]).)*: (?:Fast-forward$|checkout \w{40}|(Merge made))")
_SWITCH = re.compile(r"checkout: moving from (\S+) to (\S+)")

Contents = Mapping[str, str]


class Move(NamedTuple):
    """A line of a reflog."""

    commit: str
    time: int
    message: str
    ref: str


class _Sighting(NamedTuple):
    when: tuple[int, int]
    """The second, and a rank in it: a fetch comes before a push, and both before a move of HEAD."""
    commit: str
    is_own: bool


class History:
    """The files of a checkout, with and without a task's work. `start` is what `note_start` saved."""

    def __init__(self, tree: Tree, task: Task, start: Mapping[str, Any]) -> None:
        assert tree.git and tree.listing  # the listing learns HEAD at no cost
        self._tree, self._git, self._start = tree, tree.git, start
        self._files = cache(tree.git.entries)
        first = start.get("head", task.heads[0] if task.heads else tree.git.head)
        self._commits = None if tree.git.head in (None, first) else _Commits(tree, task, start, first)

    @cached_property
    def changes(self) -> Files:
        """Every change made here since the task began."""
        listing, commits = self._tree.listing, self._commits
        before = dict(listing.committed)
        if commits:
            others, first = self.others_work(commits.forks), self._files(commits.first)
            common = self._common(commits.first, commits.forks)
            # The start may hold work that a switch of branch has left behind, so no other path is looked at.
            paths = _differing(others, self._files(self._git.head)).union(before, *commits.diffs.values())
            for path in filter(counts, paths):
                was = first.get(path)
                # A pull leaves a submodule where it was.
                stayed = was and was.startswith(SUBMODULE) and was == listing.files.get(path)
                before[path] = (
                    was if stayed else self._tree.merged(path, others.get(path), common.get(path), was)
                )
        # No commit tells of an inner repository that is not a submodule.
        before |= {p: link for p, link in self._start.get("gitlinks", {}).items() if p in listing.untracked}
        return self._tree.changes_from(before)

    @cached_property
    def moved(self) -> set[str] | None:
        """The paths in which HEAD differs from where the task began, if git can still tell."""
        if not self._commits:
            return set()
        first = self._commits.first
        return _differing(self._files(first), self._files(self._git.head)) if first else None

    def others_work(self, forks: Sequence[str]) -> dict[str, str]:
        """The files of these commits together, without what the task's own commits behind them changed."""
        files = self._joined(forks)
        for commit, parents, diff in self.own_behind(forks):
            if len(parents) > 1:  # a merge's own part is what git would not have done
                old, new = self._joined(parents), self._files(commit)
                diff = {path: _between(old, new, path) for path in _differing(old, new)}
            for path, change in diff.items():
                self._merge_into(files, path, change["before"], change["after"])
        return files

    def own_behind(self, tips: Sequence[str]) -> list[tuple[str, list[str], Files]]:
        """The task's commits that these have, the newest first, each with its parents and its diff."""
        if not (commits := self._commits):
            return []
        own = commits.own & commits.reached(tips)
        return [
            (id, parents, commits.diffs.get(id, {}))
            for id, (_, parents) in commits.graph.items()
            if id in own
        ]

    def _joined(self, commits: Sequence[str]) -> dict[str, str]:
        files = dict(self._files(commits[0])) if commits else {}
        for number, commit in enumerate(commits[1:], 1):
            old, new = self._common(commit, commits[:number]), self._files(commit)
            for path in _differing(old, new):
                self._merge_into(files, path, new.get(path), old.get(path))
        return files

    def _merge_into(self, files: dict[str, str], path: str, new: str | None, old: str | None) -> None:
        if counts(path) and (content := self._tree.merged(path, new, old, files.pop(path, None))):
            files[path] = content

    def _common(self, commit: str | None, others: Sequence[str]) -> Contents:
        return (
            self._files(self._git.text("merge-base", commit, *others, check=False))
            if commit and others
            else {}
        )


class _Commits:
    """Those since a task began. One is the task's own if this checkout had it before it arrived.

    A commit arrives by a fetch, or on a trunk while the task is on another branch.
    """

    def __init__(self, tree: Tree, task: Task, start: Mapping[str, Any], first: str | None) -> None:
        assert tree.git and tree.git.head
        self._git, self._head, self._branch = tree.git, tree.git.head, tree.listing.branch
        self._state, self._began = state_path(task.id), int(began_at(task))
        self.first = self._git.commit(first) if first else None
        """It can be gone: after a rebase elsewhere, or in a shallow clone."""
        self._limit = [f"^{self.first}"] if self.first else [f"--max-age={self._began}"] if first else []
        # If the task began elsewhere, its last submission stands for all before it.
        self._submitted = task.heads[-1] if task.heads and "head" not in start else None
        default = self._git.text("symbolic-ref", "refs/remotes/origin/HEAD", check=False)
        self._trunks = {*TRUNKS, default.removeprefix("refs/remotes/origin/")}

        self._log, mark = reflog(self._git, "HEAD"), start.get("mark")
        self._since = mark[-1][1] if mark else self._began
        at_mark = [move for move in self._log if move.time == self._since]
        del at_mark[: sum(move[1] == self._since for move in mark or ())]
        self._moves: list[Move] = []
        """HEAD's since the task was taken up here, but for visits to a trunk."""
        self._on_first_trunk: set[str] | None = None
        """HEAD's commits until it first changed branch, if the task began on a trunk."""
        is_away = False
        for move in (*at_mark, *(move for move in self._log if move.time > self._since)):
            if switch := _SWITCH.match(move.message):
                is_away = switch[2] in self._trunks - {self._branch}
                if self._on_first_trunk is None:
                    self._on_first_trunk = {held.commit for held in self._moves if switch[1] in self._trunks}
            if not is_away:
                self._moves.append(move)

    @cached_property
    def own(self) -> set[str]:
        own = {commit for commit, (time, _) in self.graph.items() if time >= self._began}
        seen: set[str] = set()
        for sighting in self._sightings:
            seen |= (new := self.reached([sighting.commit], seen))
            if not sighting.is_own:
                own -= new
        # Clocks tell only seconds, but a commit made here is the task's. So is one that changes its state.
        own.update(move.commit for move in self._moves if _MADE.match(move.message))
        options = ("--no-merges", "--full-history", "HEAD", *self._limit)
        own.update(self._git.text("rev-list", *options, "--", self._state).split())
        own &= self.reached([self._head])
        is_shallow = os.path.exists(
            f"{self._git.shared_folder}/shallow"
        )  # where it ends, every file looks new
        return {commit for commit in own if self.graph[commit][1] or not is_shallow}

    @cached_property
    def forks(self) -> list[str]:
        """The merge bases: the newest commits behind HEAD that are not the task's."""
        ends = {self._head, *(parent for commit in self.own for parent in self.graph[commit][1])} - self.own
        return self._git.text("merge-base", "--independent", *sorted(ends)).split() if ends else []

    @cached_property
    def diffs(self) -> dict[str, Files]:
        """Of the task's own commits, but for merges."""
        output = self._git.text("diff-tree", "--stdin", *_RAW.split(), stdin="\n".join([*self.own, ""]))
        diffs: dict[str, Files] = {}
        for old_mode, new_mode, old, new, path, commit in _RAW_ROW.findall(output):
            if commit:
                files = diffs[commit] = {}
            else:
                files[path] = {"before": git_content(old_mode, old), "after": git_content(new_mode, new)}
        return diffs

    @cached_property
    def graph(self) -> dict[str, tuple[int, list[str]]]:
        """Each commit's time and parents, children first."""
        tips = {self._head, *(sighting.commit for sighting in self._sightings)}
        options = ("--ignore-missing", "--stdin", "--parents", "--timestamp", "--topo-order", *self._limit)
        rows = map(str.split, self._git.text("rev-list", *options, stdin="\n".join([*tips, ""])).splitlines())
        return {commit: (int(time), parents) for time, commit, *parents in rows}

    def reached(self, tips: Iterable[str], but: Collection[str] = ()) -> set[str]:
        found, left = set(), list(tips)
        while left:
            if (commit := left.pop()) in self.graph and commit not in found and commit not in but:
                found.add(commit)
                left += self.graph[commit][1]
        return found

    @cached_property
    def _sightings(self) -> list[_Sighting]:
        """In the order in which this checkout came by the commits."""
        moves = reflog(self._git, "--glob=refs/remotes", "--glob=refs/heads")
        remote = [move for move in moves if move.ref.startswith("refs/remotes/")]
        found = list(self._on_remotes(remote))
        if self._submitted and (commit := self._git.commit(self._submitted)):
            found.append(_Sighting((0, 0), commit, False))

        # What is older than HEAD's reflog may be the task's: in a new clone or worktree, or if it has expired.
        oldest = self._log[0] if self._log else Move(self._head, 2**62, "", "HEAD")
        if oldest.time >= self._began:
            knows_fetches = any(move.time < self._began for move in remote)
            found.append(_Sighting((oldest.time, 2) if knows_fetches else (1, 0), oldest.commit, True))
            moves = [move for move in moves if move.time >= oldest.time and move.commit != oldest.commit]
        for commit, time, _, ref in moves if self._branch and self._branch not in self._trunks else ():
            if ref.removeprefix("refs/heads/") in self._trunks and commit not in (self._on_first_trunk or ()):
                found.append(_Sighting((time, 0), commit, False))

        for move in self._moves:
            pulled = _PULLED.match(move.message)  # after a pull from a URL, no remote branch remembers it
            if pulled and (commit := self._git.commit(move.commit + ("^2" if pulled[1] else ""))):
                found.append(_Sighting((move.time, 2), commit, bool(self._git.having([commit], self._state))))
            found.append(_Sighting((move.time, 2), move.commit, True))
        return sorted(found, key=lambda sighting: sighting.when)

    def _on_remotes(self, moves: list[Move]) -> Iterator[_Sighting]:
        """A branch that has the task's state may hold its work from elsewhere, but a trunk's news is others' work."""
        with_state = self._git.having({move.commit for move in moves}, self._state)
        last_push: dict[str, int] = {}
        for commit, time, message, ref in moves:
            is_clone = message.startswith("clone")
            if message == "update by push" and time >= self._since:
                last_push[ref] = time
                yield _Sighting((time, 1), commit, True)
            elif commit not in with_state or (ref.split("/", 3)[-1] in self._trunks and not is_clone):
                yield _Sighting((0 if is_clone else time, last_push.get(ref) == time), commit, False)


class Claim(NamedTuple):
    task: Task
    change: Change


class Claims:
    """The changes that finished tasks had approved."""

    def __init__(self, finished: Sequence[Task]) -> None:
        self._by_path: dict[str, list[Claim]] = {}
        dated = [
            (_first_approved(task, path, change), path, Claim(task, change))
            for task in finished
            for path, change in task.accepted.items()
            if counts(path)
        ]
        for _, path, claim in sorted(dated, key=lambda entry: entry[0]):
            self._by_path.setdefault(path, []).append(claim)

    def on(self, path: str) -> list[Claim]:
        """In the order of approval. A follow-up records a file's whole change, in place of those it builds on."""
        every = self._by_path.get(path, [])
        replaced = {id for claim in every for id in claim.task.builds_on}
        return [c for c in every if c.task.id not in replaced and c.change["before"] != c.change["after"]]

    def unexplained(self, tree: Tree, fork: str | None, old: Contents, new: Contents) -> Files:
        """The changes from `old`, which the commit `fork` has, to `new` that are not the approved ones."""

        def is_explained(path: str, claims: list[Claim]) -> bool:
            return patch.explains(
                path, [claim.change for claim in claims], _between(old, new, path), tree.lines
            )

        left = {p for p in _differing(old, new) | self._by_path.keys() if not is_explained(p, self.on(p))}
        # Where the base renamed a file, git has carried the change to the new name.
        for gone in sorted(left - old.keys() - new.keys()):
            name = tree.git.renamed(gone, fork) if tree.git and fork and gone.isprintable() else None
            if name and not is_reserved(name) and is_explained(name, [*self.on(gone), *self.on(name)]):
                left -= {gone, name}
        return {path: _between(old, new, path) for path in sorted(left)}


def reflog(git: Git, *refs: str) -> list[Move]:
    """The oldest first."""
    log = git.text("log", "--walk-reflogs", "--date=unix", "--format=%H %gD %gs", *refs, "--", check=False)
    rows = re.findall(r"^(\w+) (\S*)@\{(\d+)\} ?(.*)$", log, re.MULTILINE)
    return [Move(commit, int(time), message, ref) for commit, ref, time, message in reversed(rows)]


def made_here(git: Git, path: str) -> bool:
    """Was this file first committed in this checkout?"""
    added = git.text("rev-list", "HEAD", "--", path, check=False).split()[-1:]
    return any([move.commit] == added and _MADE.match(move.message) for move in reflog(git, "HEAD"))


def began_at(task: Task) -> float:
    with suppress(ValueError):
        began = datetime.fromisoformat(task.started)
        return began.replace(tzinfo=began.tzinfo or UTC).timestamp()
    return 0


def _differing(old: Contents, new: Contents) -> set[str]:
    return {path for path, _ in old.items() ^ new.items()}


def _between(old: Contents, new: Contents, path: str) -> Change:
    return {"before": old.get(path), "after": new.get(path)}


def _first_approved(task: Task, path: str, change: Change) -> str:
    return next(approval["timestamp"] for approval in task.chain if task.files(approval).get(path) == change)
