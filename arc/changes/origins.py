"""Is a commit the task's? It is, unless git shows that it came from elsewhere."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from arc.changes import reflog
from arc.changes.git import Git

_DEFAULT_BRANCH = "refs/remotes/origin/HEAD"
TRUNKS = ("main", "master", "develop", "trunk")
_PUSHED = "update by push"


class Start(NamedTuple):
    head: str | None
    time: float
    mark: list[list[object]] | None
    """Where the reflog ended when the task was taken up here, if it was."""
    began_here: bool
    last_recorded: str | None
    """HEAD at the task's latest submission, whose record stands for all before it."""
    state_path: str
    gitlinks: Mapping[str, str]
    """Where each inner repository stood."""


class _Tip(NamedTuple):
    revision: str
    time: int


class Origins:
    """Git is asked beyond HEAD's reflog only about a commit that was not plainly made on this branch."""

    def __init__(self, git: Git, branch: str | None, start: Start) -> None:
        self._git, self._branch, self._start = git, branch, start
        self.first = git.commit(start.head) if start.head else None
        """Where the task began, if this repository still has that commit."""
        self.since = [f"^{self.first}"] if self.first else []
        if start.head and not self.first:
            self.since = [f"--since=@{int(start.time)} +0000"]
        self._all_entries = reflog.read(git)
        self.entries = self._all_entries[reflog.first_after(self._all_entries, start.mark, start.time) :]
        self._made_on_this_branch: set[str] = set()
        on_this_branch = True
        for entry in self.entries:
            if entry.switch:
                on_this_branch = entry.switch[1] == branch
            elif on_this_branch and entry.made_the_commit:
                self._made_on_this_branch.add(entry.commit)

    def is_own(self, commit: str) -> bool:
        return commit in self._made_on_this_branch or commit in self._unexplained or commit in self._local

    @cached_property
    def _local(self) -> set[str]:
        """Made in this repository since the task began: in any work tree, by any tool."""
        refs = self._refs
        logged = reflog.read(self._git, "--remotes") if any(map(_is_remote, refs)) else []
        moves = [(_Tip(entry.commit, entry.time), entry.action == _PUSHED) for entry in logged]
        pushed = [tip for tip, is_push in moves if is_push and tip.time >= int(self._start.time)]
        fetched = list({tip for tip, _ in moves}.difference(pushed))
        known = {entry.commit for entry in logged}
        fetched += [_Tip(id, 0) for name, (id, _) in refs.items() if _is_remote(name) and id not in known]
        fetched += [_Tip(entry.pulled, entry.time) for entry in self.entries if entry.pulled]

        trunks = self._trunks()
        recorded = [] if self._start.began_here else self._resolved([self._start.last_recorded])
        tips = [*(tip.revision for tip in (*pushed, *fetched)), *(entry.commit for entry in self.entries)]
        graph = _Graph(self._git, ["HEAD", *tips, *trunks.values(), *recorded], self.since)

        arrived = graph.reached(tip.revision for tip in fetched)
        for push in pushed:
            # What was pushed from here is still ours when a later fetch brings work that builds on it.
            later = graph.built_on(push.revision)
            earlier = (tip.revision for tip in fetched if tip.time <= push.time)
            arrived -= graph.reached([push.revision]) - graph.reached(set(map(graph.id, earlier)) - later)
        arrived |= graph.reached(trunks.values()) - graph.reached(self._begun_on(trunks))
        arrived |= graph.reached(recorded)
        return {id for id, time in graph.times.items() if time >= int(self._start.time)} - arrived

    @cached_property
    def _refs(self) -> dict[str, tuple[str, str]]:
        """Each branch's commit, and the branch that it stands for, if any."""
        form = "--format=%(refname) %(objectname) %(symref)"
        lines = self._git.text("for-each-ref", form, "refs/heads", "refs/remotes").splitlines()
        return {name: (id, target) for name, id, target in (line.split(" ") for line in lines)}

    def _trunks(self) -> dict[str, str]:
        """While the task is on another branch, what is added to these is other work."""
        default = self._refs.get(_DEFAULT_BRANCH, ("", ""))[1].removeprefix("refs/remotes/origin/")
        names = {*TRUNKS, default}
        if self._branch is None or self._branch in names:
            return {}
        return {name: self._refs[ref][0] for name in names if (ref := f"refs/heads/{name}") in self._refs}

    def _begun_on(self, branches: Collection[str]) -> list[str]:
        """HEAD's commits until it first changed branch, if the task began on one of these."""
        for number, entry in enumerate(self.entries):
            if entry.switch:
                return [e.commit for e in self.entries[:number]] if entry.switch[0] in branches else []
        return []

    @cached_property
    def _unexplained(self) -> set[str]:
        """What came before this checkout's memory begins, and so may be the task's though it was fetched."""
        git, start = self._git, self._start
        if start.began_here and reflog.reaches_back(self._all_entries, start.mark, start.time):
            return set()
        tips = reflog.unexplained_tips(self._all_entries, git.head or "")
        explained = self._resolved([start.last_recorded])
        # A default branch that has never heard of the task holds none of its work.
        default = self._refs.get(_DEFAULT_BRANCH, ("", ""))[0]
        if default and default not in tips and not git.text("ls-tree", default, "--", start.state_path):
            explained.append(default)
        limits = [f"^{commit}" for commit in explained]
        return set(git.text("rev-list", *tips, *self.since, *limits, "--").split())

    def _resolved(self, revisions: Iterable[str | None]) -> list[str]:
        return [commit for name in revisions if name and (commit := self._git.commit(name))]


def _is_remote(ref: str) -> bool:
    return ref.startswith("refs/remotes/")


class _Graph:
    """The commits behind some tips, as far back as the task's start."""

    def __init__(self, git: Git, tips: Iterable[str], since: list[str]) -> None:
        options = ("--ignore-missing", "--stdin", "--parents", "--timestamp", "--topo-order", "--reverse")
        asked = "".join(f"{tip.removesuffix('^2')}\n" for tip in set(tips))
        rows = [line.split() for line in git.text("rev-list", *options, *since, stdin=asked).splitlines()]
        self._parents = {row[1]: row[2:] for row in rows}
        self.times = {row[1]: int(row[0]) for row in rows}

    def id(self, revision: str) -> str:
        if revision.endswith("^2"):
            return self._parents.get(revision.removesuffix("^2"), [""])[-1]
        return revision

    def reached(self, tips: Iterable[str]) -> set[str]:
        found: set[str] = set()
        left = list(map(self.id, tips))
        while left:
            commit = left.pop()
            if commit in self._parents and commit not in found:
                found.add(commit)
                left += self._parents[commit]
        return found

    def built_on(self, base: str) -> set[str]:
        found = {base}
        for commit, parents in self._parents.items():
            if found.intersection(parents):
                found.add(commit)
        return found - {base}
