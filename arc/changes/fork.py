"""Whose change is it?"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from arc.changes import patch
from arc.changes.git import SUBMODULE, Git, git_content
from arc.changes.patch import is_same
from arc.changes.tree import Tree, counts, sides
from arc.rules.scope import is_reserved, step_patterns
from arc.rules.shapes import PLAN, Change, Files
from arc.rules.task import Task

_MARK_ENTRIES = 3
# An entry reads "COMMAND: SUBJECT". A command may hold colons, as in `pull origin main:main`, but none before a space.
_MADE = re.compile(r"(commit|cherry-pick|revert|am)\b.*|.*\((pick|reword|squash|fixup|edit|continue|merge)\)")
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (\S+)")
_PULLED_MERGE = re.compile(r"commit \(merge\): Merge (branch|tag|commit) '\S+' of (?!\.( |$))")


class Entry(NamedTuple):
    commit: str
    time: int
    action: str
    authored: int

    @property
    def made_the_commit(self) -> bool:
        return bool(_MADE.fullmatch(self.action.partition(": ")[0]))

    @property
    def switch(self) -> tuple[str, str] | None:
        """The branch that a checkout left, and the one that it went to."""
        match = _CHECKOUT.match(self.action)
        return (match[1], match[2]) if match else None

    @property
    def pulled(self) -> str | None:
        """The revision that a pull brought. After a pull from a URL, no remote branch remembers it."""
        command, _, subject = self.action.partition(": ")
        words = command.split()
        if _PULLED_MERGE.match(self.action):
            return f"{self.commit}^2"
        if ("pull" not in words[:2] or "." in words) and subject != "checkout FETCH_HEAD":
            return None
        if subject.startswith("Merge made"):
            return f"{self.commit}^2"
        return self.commit if command.endswith("(start)") or subject in ("Fast-forward", "") else None


def read_reflog(git: Git, refs: str = "HEAD") -> list[Entry]:
    """The oldest first."""
    log = git.text("log", "--walk-reflogs", "--date=unix", "--format=%H %at %gd %gs", refs, "--", check=False)
    rows = re.findall(r"^(\w+) (\d*) \S*@\{(\d+)\} ?(.*)$", log, re.MULTILINE)
    return [Entry(id, int(time), action, int(authored or 0)) for id, authored, time, action in reversed(rows)]


def reflog_mark(entries: list[Entry]) -> list[list[object]]:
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
    return any(entry.commit == added and entry.made_the_commit for entry in read_reflog(git))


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
        self._all_entries = read_reflog(git)
        self.entries = self._all_entries[first_after(self._all_entries, start.mark, start.time) :]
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
        logged = read_reflog(self._git, "--remotes") if any(map(_is_remote, refs)) else []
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
        if start.began_here and reaches_back(self._all_entries, start.mark, start.time):
            return set()
        tips = unexplained_tips(self._all_entries, git.head or "")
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


def seen_here(tree: Tree, start: Start, in_scope: Callable[[str], bool]) -> Seen:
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
    moved = diff_commits(git, origins.first, git.head) if origins.first else None
    for path, move in (moved or {}).items():
        untouched = path in changes and changes[path]["after"] == move["before"]
        if untouched and (path not in arrived or (move["before"] or "").startswith(SUBMODULE)):
            del changes[path]
    return Seen(tree.file_by_file(changes), moved)


def diff_commits(git: Git, old: str, new: str) -> Files:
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
    steps = [diff_commits(git, parent, merge.id) for parent in merge.parents]
    base = git.text("merge-base", *merge.parents[:2], check=False) if by_hand else None
    brought = [diff_commits(git, base, parent) if base else {} for parent in merge.parents]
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
    return {"before": git_content(old_mode, old), "after": git_content(new_mode, new)}


_Contents = Mapping[str, str]


class Claim(NamedTuple):
    task: Task
    change: Change


class Claims:
    def __init__(self, finished: Sequence[Task]) -> None:
        self._finished = finished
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

    def unexplained(self, tree: Tree, fork: str | None, old: _Contents, new: _Contents) -> dict[str, Change]:
        """The changes from `old`, which the commit `fork` has, to `new` that are not the approved ones."""

        def between(path: str) -> Change:
            return {"before": old.get(path), "after": new.get(path)}

        def is_explained(path: str, claims: list[Claim]) -> bool:
            return _lead_to(claims, between(path), lambda content: tree.lines(path, content))

        paths = {path for path, _ in old.items() ^ new.items()} | self._by_path.keys()
        left = {path for path in paths if not is_explained(path, self.on(path))}

        # Where the base renamed a file, git has carried the change to the new name.
        for gone in sorted(left - old.keys() - new.keys()):
            name = tree.git.renamed(gone, fork) if tree.git and fork and gone.isprintable() else None
            if name and not is_reserved(name) and is_explained(name, [*self.on(gone), *self.on(name)]):
                left -= {gone, name}
        return {p: between(p) for p in sorted(left) if old.get(p) != new.get(p) or not self._named_later(p)}

    def _named_later(self, path: str) -> bool:
        """Did a later task's plan name the file? Then that may have undone the change before it was committed."""
        last = max(claim.task.approvals[PLAN]["timestamp"] for claim in self.on(path))
        later = [task for task in self._finished if task.approvals[PLAN]["timestamp"] > last]
        return any(task.base is None and path in step_patterns(task.plan) for task in later)


def _first_approved(task: Task, path: str, change: Change) -> str:
    return next(approval["timestamp"] for approval in task.chain if task.files(approval).get(path) == change)


def _lead_to(claims: list[Claim], seen: Change, lines: Callable[[str | None], list[str] | None]) -> bool:
    approved = [claim.change for claim in claims]
    if not approved:
        return seen["before"] == seen["after"]
    if [(change["before"], change["after"]) for change in approved] == [(seen["before"], seen["after"])]:
        return True  # the usual case, which needs no file's lines
    return patch.explains(approved, seen, lines)
