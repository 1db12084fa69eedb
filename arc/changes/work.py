"""The facts about a task's work, gathered from git when a rule first asks for them.

`status` seldom asks, so the modules that work them out are imported late.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from arc.changes import patch
from arc.changes.git import Git, files_behind
from arc.changes.tree import Tree, counts, fingerprint_of
from arc.rules import digest
from arc.rules.errors import ArcError
from arc.rules.requirements import with_work
from arc.rules.scope import Patterns, Scope, is_reserved
from arc.rules.shapes import Files, Plan
from arc.rules.standing import Standing
from arc.rules.task import Task
from arc.store import Store, dump, start_path, tasks
from arc.store.settings import load_config
from arc.store.state import is_task_id, state_path

if TYPE_CHECKING:
    from arc.changes.attribution import Changes
    from arc.changes.diffs import LineCounts
    from arc.changes.fork import Claims, History

USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
# Not .txt or .mdx: requirements.txt and CMakeLists.txt say how code is built, and MDX is compiled.
_PROSE_OR_IMAGE = (".md", ".markdown", ".rst", ".adoc", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")


class Work:
    def __init__(self, store: Store, task: Task) -> None:
        self._store, self._task, self.tree = store, task, Tree(store.root)

    @property
    def head(self) -> str | None:
        return self.tree.git.head if self.tree.git else None

    @cached_property
    def fingerprint(self) -> str:
        """Of all the code: every file but Arc's own, and the prose and images that only `docs` names."""
        return self.fingerprint_under(self._task.plan)

    def fingerprint_under(self, plan: Plan | None) -> str:
        """What the fingerprint would be with another plan's `docs` and steps."""
        return fingerprint_of(self.tree.files, _is_code(plan))

    @cached_property
    def own_fingerprint(self) -> str:
        """The fingerprint without what clients and other open tasks have since done to files that no step names."""
        steps, baseline = Scope(["steps"], self._task.plan), self._start.get("dirty", {})
        theirs = [p for p, other in self._sorted[1].items() if not other.closed and not steps.allows(p)]
        theirs += self._clients_notes
        if not theirs:
            return self.fingerprint
        files = dict(self.tree.files)
        for path in self.seen.keys() & theirs:
            original = baseline[path]["after"] if path in baseline else self.seen[path]["before"]
            files.pop(path, None)
            if original:
                files[path] = original
        return fingerprint_of(files, _is_code(self._task.plan))

    @cached_property
    def fingerprints(self) -> list[str]:
        """What to record with a run of the checks, for `known_as`."""
        if self.own_fingerprint == self.fingerprint:
            return [self.fingerprint]
        # It has a name of its own, or the run would still count once the other task's work is taken away.
        return [self.fingerprint, digest.of_data(["beside other work", self.own_fingerprint])]

    @cached_property
    def known_as(self) -> set[str]:
        """A run that recorded one of these ran on this code, but for other open tasks' own files."""
        return {self.own_fingerprint, *self.fingerprints}

    @cached_property
    def whole(self) -> str:
        """The fingerprint of every file but Arc's own, the docs too."""
        return self.fingerprint_under(None)

    @cached_property
    def tests(self) -> str:
        """Of the task's own changes to test files, so that a pull or a rebase keeps it."""
        is_test = Scope(["tests"], self._task.plan, self._task.rules).allows
        if not self.tree.git:
            return fingerprint_of(self.tree.files, is_test)
        return digest.of_data({path: c["after"] for path, c in self.changes.files.items() if is_test(path)})

    @cached_property
    def seen(self) -> Files:
        """Every change since the task began, whoever's it is. With a base: all on the branch that is not approved."""
        tree, base = self.tree, self._task.base
        if not tree.git or base is None:
            return self._history.changes if tree.git else {}
        # Another clone may know the base by another name, or not at all. Before the first commit there is none.
        names = (base, f"origin/{base}", base.removeprefix("origin/"), *USUAL_BASES)
        fork = (
            fork_from(tree.git, names) or fork_from(tree.git, filter(None, self._task.heads))
            if base
            else None
        )
        old = files_behind(tree.root, self._history.others_work([fork] if fork else []))
        is_exempt = Patterns(load_config(self._store)["exempt"])
        return {
            path: change
            for path, change in self._claims.unexplained(tree, fork, old, tree.files).items()
            if counts(path) and (not is_exempt(path) or is_reserved(path) or path in tree.dirty)
        }

    @cached_property
    def changes(self) -> "Changes":
        from arc.changes import hidden

        changes = self._sorted[0]
        if not self.tree.git:
            return changes
        files = dict(changes.files)
        for path in files.keys() - set(changes.approved) if self._task.builds_on else ():
            files[path] = {"before": self._as_approved(path), "after": files[path]["after"]}
        not_shown = hidden.not_shown(self.tree, self._task.plan, files, self._start.get("hidden", {}))
        return changes._replace(files=files, hidden=[p for p in not_shown if not self._claims.on(p)])

    @property
    def changed_by_others(self) -> dict[str, str]:
        """The files that other tasks changed here since this one began, each with that task's id."""
        return {path: other.id for path, other in self._sorted[1].items()}

    @cached_property
    def compared(self) -> dict[str, "LineCounts"]:
        from arc.changes import diffs

        return diffs.compare(self.tree, self.changes.files)

    @cached_property
    def in_scope(self) -> str:
        """A digest of the task's own work, docs included: what a formatter is there for."""
        if not self.tree.git:
            return self.whole
        own = self.changes.files.keys() - set(self.changes.out_of_scope)
        return digest.of_data({path: self.changes.files[path]["after"] for path in own})

    def keep_snapshot(self) -> None:
        """Keep the changed files as they are now. Without room on the disk, a later diff only shows less."""
        if self.tree.git:
            with suppress(ArcError, OSError):
                versions = [(path, change["after"]) for path, change in self.changes.files.items()]
                self.tree.keep_snapshot(self._task.id, versions, tasks.read_taken(self._store).ids)

    def to_store(self, paths: list[str]) -> Files:
        whole = self._sorted[0].files
        return self.tree.with_patches({path: whole[path] for path in paths if path in whole})

    @cached_property
    def _sorted(self) -> tuple["Changes", dict[str, Task]]:
        """The task's changes, and the files that other tasks changed."""
        from arc.changes.attribution import Attribution, Changes

        if not self.tree.git:
            return Changes({}, [], [], [], [], []), {}
        seen = {path: change for path, change in self.seen.items() if path not in self._clients_notes}
        baseline, has_base = self._start.get("dirty", {}), self._task.base is not None
        if has_base:
            seen, baseline = self._on_a_branch(seen, baseline)
        attribution = Attribution(self._store, self._task, self.tree, baseline, self._history.moved)
        changes = attribution.sort_out(seen, saw_it_all=has_base or "head" in self._start)
        if has_base:  # each file is recorded with its whole change from the base
            approved = {path: changes.files[path] for path in changes.approved if path in seen}
            files = {path: approved.get(path, seen[path]) for path in changes.files if path in seen}
            strays = [path for path in changes.out_of_scope if path in files or path not in changes.files]
            changes = changes._replace(files=files, approved=list(approved), out_of_scope=strays)
        return changes, attribution.by_others

    def _on_a_branch(self, seen: Files, at_start: Files) -> tuple[Files, Files]:
        """What the branch has committed is never taken for a file that was dirty before."""
        dirty = self.tree.dirty
        uncommitted = {p for p in seen.keys() & dirty.keys() if dirty[p]["before"] == seen[p]["before"]}
        baseline = {path: change for path, change in at_start.items() if path in uncommitted}
        if self._task.amends:  # what the amended task left alone is none of this one's work, even in scope
            same = {path for path, change in baseline.items() if change["after"] == seen[path]["after"]}
            seen = {p: change for p, change in seen.items() if p not in same or self._claims.on(p)}
        if self._task.plan is None:  # no plan has had the chance to name them
            baseline |= {p: change for p, change in seen.items() if p not in dirty or p in at_start}
        return seen, baseline

    def _as_approved(self, path: str) -> str | None:
        """The base's file with the approved changes. Where that is not to be had, more is shown, never less."""
        at_fork, now = self.seen[path]["before"], self.seen[path]["after"]
        approved, versions = patch.in_order([claim.change for claim in self._claims.on(path)]), [at_fork]
        for before, after in ((change["before"], change["after"]) for change in approved):
            # The base wins a conflict, so that the gate shows how it was resolved.
            versions.append(
                after if before in versions else self.tree.merged(path, versions[-1], before, after)
            )
        version = approved[-1]["after"] if approved and versions[-1] == now else versions[-1]
        if version == now or (approved and version and self.tree.read(path, version) is None):
            return at_fork
        return version

    @cached_property
    def _claims(self) -> "Claims":
        from arc.changes.fork import Claims

        finished = []
        for id, approval in self._task.builds_on.items():
            with suppress(ArcError):  # then its changes are shown again
                if is_task_id(id) and (task := tasks.read(self._store, id)) and task.is_done_by(approval):
                    finished.append(task)
        return Claims(finished)

    @cached_property
    def _history(self) -> "History":
        from arc.changes.fork import History

        return History(self.tree, self._task, self._start)

    @cached_property
    def _clients_notes(self) -> set[str]:
        """A client's own plan and memory files are no part of the work, unless a step names them."""
        from arc.clients import CLIENTS

        steps, root = Scope(["steps"], self._task.plan), self._store.root
        notes = [path for path in self.seen if path.endswith(".md") and not steps.allows(path)]
        return {
            p for p in notes if any(client.owns(os.path.join(root, p), root) for client in CLIENTS.values())
        }

    @cached_property
    def _start(self) -> dict[str, Any]:
        return self._store.read_own(start_path(self._task.id))


def standing_now(store: Store, task: Task) -> Standing:
    """Where a task stands. Git is asked only if the task was submitted, as its code may have changed since."""
    standing = tasks.glance(store, task)
    if standing.status == "waiting":
        with suppress(ArcError):  # the gate will name the problem
            return with_work(standing, task, Work(store, task))
    return standing


def note_start(
    store: Store, task_id: str, tree: Tree, *, began_here: bool, amends: str | None = None
) -> None:
    """Remember how this checkout stood, so that what came before is not taken for the task's work."""
    from arc.changes import hidden
    from arc.changes.fork import reflog

    if tree.git:
        log, listing = reflog(tree.git, "HEAD"), tree.listing
        # A follow-up covers what has changed since the task that it amends.
        dirty = (
            store.read_own(start_path(amends)).get("dirty", {}) if amends else tree.with_patches(tree.dirty)
        )
        start: dict[str, object] = {
            "dirty": dirty,
            "hidden": hidden.at_start(tree),
            "mark": [move[:2] for move in log if move.time == log[-1].time],  # where the reflog ends
            "gitlinks": {path: listing.files[path] for path, git in listing.inner.items() if git.head},
        }
        store.save(start_path(task_id), dump(start | {"head": tree.git.head} if began_here else start))


def note_arrival(store: Store, task: Task) -> None:
    """The same, for a task that is first taken up here after it came through git, or from the first format."""
    from arc.changes.fork import made_here

    if not store.read_own(start_path(task.id)):
        tree, path = Tree(store.root), state_path(task.id)
        if not task.heads or (tree.git and not tree.is_dirty(path) and not made_here(tree.git, path)):
            note_start(store, task.id, tree, began_here=not task.heads)


def first_known(git: Git, names: Iterable[str]) -> tuple[str, str] | None:
    """The first name that stands for a commit here, and that commit."""
    return next(((name, commit) for name in names if (commit := git.commit(name))), None)


def fork_from(git: Git, names: Iterable[str]) -> str | None:
    """Where HEAD parted from the first of these that git knows."""
    found = first_known(git, names)
    return git.merge_base(found[1], git.head) if found and git.head else None


def _is_code(plan: Plan | None) -> Callable[[str], bool]:
    is_doc, steps = Patterns(plan["docs"] if plan else []), Scope(["steps"], plan)
    return lambda path: not (path.lower().endswith(_PROSE_OR_IMAGE) and is_doc(path)) or steps.allows(path)
