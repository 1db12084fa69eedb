"""A change is the diff from the merge base, less what is known to explain it.

For a task, that is what differed when it began (`History`). For a follow-up and `arc check`, it is what the
finished tasks had approved (`Claims`). A push moves the merge base past the task's own commits, so those are
first taken out of it again.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

from arc.changes import patch
from arc.changes.git import SUBMODULE, Git, git_content
from arc.changes.tree import Tree, counts
from arc.rules.scope import is_reserved
from arc.rules.shapes import Change, Files
from arc.rules.task import Task
from arc.store.git import head_name
from arc.store.state import state_path

TRUNKS = ("main", "master", "develop", "trunk")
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
    """The commits since a task began. One is the task's own if this checkout had it before it arrived.

    It arrives by a fetch, or on a trunk while the task is on another branch. `start` is what `note_start` saved.
    """

    def __init__(self, tree: Tree, task: Task, start: Mapping[str, Any]) -> None:
        assert tree.git and tree.listing  # the listing learns HEAD at no cost
        self._tree, self._git, self._task, self._start = tree, tree.git, task, start
        self._head, self._began = tree.git.head, int(began_at(task))
        first = start.get("head", task.heads[0] if task.heads else self._head)
        self._has_moved = self._head not in (None, first)
        self._first = tree.git.commit(first) if first and self._has_moved else None
        self._is_first_gone = bool(first and not self._first)  # after a rebase elsewhere, or a shallow clone
        self._limit = [f"^{self._first}"] if self._first else [f"--max-age={self._began}"] if first else []
        self._entries: dict[str | None, dict[str, str]] = {}

    @cached_property
    def changes(self) -> Files:
        """Every change made here since the task began."""
        listing = self._tree.listing
        before = dict(listing.committed)
        if self._has_moved:
            ends = {self._head or "", *(parent for commit in self._own for parent in self._parents[commit])}
            forks = (
                self._git.text("merge-base", "--independent", *ends - self._own) if ends - self._own else ""
            )
            others, first = self.others_work(forks.split()), self._files(self._first)
            common = self._files(self._merge_base(self._first, forks.split()))
            # The start may hold work that a switch of branch has left behind, so other paths are not looked at.
            paths = {*before, *_differing(others, self._files(self._head))}
            paths.update(*self._diffs.values())
            for path in filter(counts, paths):
                before[path] = self._tree.merged(path, others.get(path), common.get(path), first.get(path))
                if (
                    path in first
                    and first[path].startswith(SUBMODULE)
                    and first[path] == listing.files.get(path)
                ):
                    before[path] = first[path]  # a pull leaves a submodule where it was
        # No commit tells of an inner repository that is not a submodule.
        before |= {p: link for p, link in self._start.get("gitlinks", {}).items() if p in listing.untracked}
        return self._tree.changes_from(before)

    @cached_property
    def moved(self) -> set[str] | None:
        """The paths in which HEAD differs from where the task began, if git can still tell."""
        if not self._has_moved:
            return set()
        return None if self._is_first_gone else _differing(self._files(self._first), self._files(self._head))

    def others_work(self, forks: Sequence[str]) -> dict[str, str]:
        """The files of these commits together, without what the task's own commits behind them changed."""
        files = self._joined(forks)
        behind = self._own & self._reached(forks, set()) if self._has_moved else ()
        for commit in (commit for commit in self._parents if commit in behind) if behind else ():
            for path, change in self._made_by(commit).items():
                self._merge_into(files, path, change["before"], change["after"], files.get(path))
        return files

    def _made_by(self, commit: str) -> Files:
        if len(self._parents[commit]) < 2:
            return self._diffs.get(commit, {})
        old, new = self._joined(self._parents[commit]), self._files(commit)
        return {path: {"before": old.get(path), "after": new.get(path)} for path in _differing(old, new)}

    def _joined(self, commits: Sequence[str]) -> dict[str, str]:
        files = dict(self._files(commits[0] if commits else None))
        for number, commit in enumerate(commits[1:], 1):
            common, theirs = self._files(self._merge_base(commit, commits[:number])), self._files(commit)
            for path in _differing(common, theirs):
                self._merge_into(files, path, theirs.get(path), common.get(path), files.get(path))
        return files

    def _merge_into(self, files: dict[str, str], path: str, *sides: str | None) -> None:
        files.pop(path, None)
        if counts(path) and (content := self._tree.merged(path, *sides)):
            files[path] = content

    def _merge_base(self, commit: str | None, others: Sequence[str]) -> str | None:
        return self._git.text("merge-base", commit, *others, check=False) if commit and others else None

    def _files(self, commit: str | None) -> Contents:
        if commit not in self._entries:
            self._entries[commit] = self._git.entries(commit)
        return self._entries[commit]

    @cached_property
    def _diffs(self) -> dict[str, Files]:
        """Of the task's own commits, but for merges."""
        output = self._git.text("diff-tree", "--stdin", *_RAW.split(), stdin="\n".join([*self._own, ""]))
        diffs: dict[str, Files] = {}
        for old_mode, new_mode, old, new, path, commit in _RAW_ROW.findall(output):
            if commit:
                files = diffs[commit] = {}
            else:
                files[path] = {"before": git_content(old_mode, old), "after": git_content(new_mode, new)}
        return diffs

    @cached_property
    def _own(self) -> set[str]:
        seen: set[str] = set()
        arrived: set[str] = set()
        for sighting in self._sightings:
            new = self._reached([sighting.commit], seen)
            arrived |= set() if sighting.is_own else new
        own = {commit for commit, (time, _) in self._graph.items() if time >= self._began} - arrived
        # Clocks tell only seconds, but these are the task's in any case. So is one that changes its state.
        own.update(move.commit for move in self._moves if _MADE.match(move.message))
        options = ("--no-merges", "--full-history", "HEAD", *self._limit)
        own.update(self._git.text("rev-list", *options, "--", state_path(self._task.id)).split())
        if os.path.exists(f"{self._git.shared_folder}/shallow"):  # where it ends, every file looks new
            own = {commit for commit in own if self._parents.get(commit)}
        return own & self._reached([self._head or ""], set())

    @cached_property
    def _sightings(self) -> list[_Sighting]:
        """In the order in which this checkout came by the commits."""
        found = list(self._on_branches())
        for move in self._moves:
            pulled = _PULLED.match(move.message)  # after a pull from a URL, no remote branch remembers it
            if pulled and (commit := self._git.commit(move.commit + ("^2" if pulled[1] else ""))):
                found.append(_Sighting((move.time, 2), commit, bool(self._git.having([commit], self._state))))
            found.append(_Sighting((move.time, 2), move.commit, True))
        if "head" not in self._start and self._task.heads:  # the last submission stands for all before it
            found.append(_Sighting((0, 0), self._git.commit(self._task.heads[-1] or "-") or "", False))
        if not self._log or self._log[0].time >= self._began:  # a fresh clone, or a reflog that expired
            found.append(_Sighting((1, 0), self._log[0].commit if self._log else self._head or "", True))
        return sorted(found, key=lambda sighting: sighting.when)

    @property
    def _state(self) -> str:
        return state_path(self._task.id)

    def _on_branches(self) -> Iterator[_Sighting]:
        moves = reflog(self._git, "--glob=refs/remotes", "--glob=refs/heads")
        remote = [move for move in moves if move.ref.startswith("refs/remotes/")]
        # A branch that has the task's state may hold its work from elsewhere. A trunk's news is others' work.
        with_state = self._git.having({move.commit for move in remote}, self._state)
        last_push: dict[str, int] = {}
        for commit, time, message, ref in remote:
            is_clone = message.startswith("clone")
            if message == "update by push" and time >= self._since:
                last_push[ref] = time
                yield _Sighting((time, 1), commit, True)
            elif commit not in with_state or (ref.split("/", 3)[-1] in self._trunks and not is_clone):
                yield _Sighting((0 if is_clone else time, last_push.get(ref) == time), commit, False)

        branch = head_name(self._git.top)
        if branch not in self._trunks and branch != self._head:
            held = self._held_on_first_trunk()
            for commit, time, _, ref in moves:
                if ref.removeprefix("refs/heads/") in self._trunks and commit not in held:
                    yield _Sighting((time, 0), commit, False)

    def _held_on_first_trunk(self) -> set[str]:
        """HEAD's commits until it first changed branch, if the task began on a trunk."""
        for number, move in enumerate(self._log_since):
            if switch := _SWITCH.match(move.message):
                return {held.commit for held in self._log_since[:number] if switch[1] in self._trunks}
        return set()

    @cached_property
    def _moves(self) -> list[Move]:
        """HEAD's since the task was taken up here, but for visits to a trunk."""
        moves, is_away = [], False
        for move in self._log_since:
            if switch := _SWITCH.match(move.message):
                is_away = switch[2] in self._trunks and switch[2] != head_name(self._git.top)
            moves += [] if is_away else [move]
        return moves

    @cached_property
    def _log(self) -> list[Move]:
        return reflog(self._git, "HEAD")

    @cached_property
    def _log_since(self) -> list[Move]:
        earlier = sum(move[1] == self._since for move in self._start.get("mark", []))
        at_mark = [move for move in self._log if move.time == self._since][earlier:]
        return [*at_mark, *(move for move in self._log if move.time > self._since)]

    @property
    def _since(self) -> int:
        return int(mark[-1][1]) if (mark := self._start.get("mark")) else self._began

    @cached_property
    def _trunks(self) -> set[str]:
        default = self._git.text("symbolic-ref", "refs/remotes/origin/HEAD", check=False)
        return {*TRUNKS, default.removeprefix("refs/remotes/origin/") or "main"}

    @cached_property
    def _graph(self) -> dict[str, tuple[int, list[str]]]:
        """Each commit's time and parents, children first."""
        tips = {self._head or "", *(sighting.commit for sighting in self._sightings)} - {""}
        options = ("--ignore-missing", "--stdin", "--parents", "--timestamp", "--topo-order", *self._limit)
        rows = map(str.split, self._git.text("rev-list", *options, stdin="\n".join([*tips, ""])).splitlines())
        return {commit: (int(time), parents) for time, commit, *parents in rows}

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        return {commit: parents for commit, (_, parents) in self._graph.items()}

    def _reached(self, tips: Iterable[str], seen: set[str]) -> set[str]:
        """The commits behind these that are not yet in `seen`, which gains them."""
        found, left = set(), list(tips)
        while left:
            if (commit := left.pop()) in self._graph and commit not in seen:
                seen.add(commit)
                found.add(commit)
                left += self._parents[commit]
        return found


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

        def between(path: str) -> Change:
            return {"before": old.get(path), "after": new.get(path)}

        def is_explained(path: str, claims: list[Claim]) -> bool:
            return patch.explains(path, [claim.change for claim in claims], between(path), tree.lines)

        left = {p for p in _differing(old, new) | self._by_path.keys() if not is_explained(p, self.on(p))}
        # Where the base renamed a file, git has carried the change to the new name.
        for gone in sorted(left - old.keys() - new.keys()):
            name = tree.git.renamed(gone, fork) if tree.git and fork and gone.isprintable() else None
            if name and not is_reserved(name) and is_explained(name, [*self.on(gone), *self.on(name)]):
                left -= {gone, name}
        return {path: between(path) for path in sorted(left)}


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


def _first_approved(task: Task, path: str, change: Change) -> str:
    return next(approval["timestamp"] for approval in task.chain if task.files(approval).get(path) == change)
