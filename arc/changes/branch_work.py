"""The changes of a task that has a base, as a follow-up does: all on the branch that no finished task explains.

It records each file's whole change since the fork, which `arc check` can verify from the commits alone.
Its gate shows only how the file differs from what was approved.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from arc.changes import attribution, gitlinks, lineage, private, snapshots
from arc.changes.attribution import Changes, Checkout, Other, mode_after
from arc.changes.claims import Claims
from arc.changes.git import Git
from arc.changes.tree import Tree, counts
from arc.model.errors import ArcError
from arc.model.patterns import Patterns
from arc.model.records import Change, Files
from arc.model.scope import is_reserved
from arc.model.task import Task
from arc.storage import config, tasks
from arc.storage.store import Store, is_task_id

USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def first_known(git: Git, names: Iterable[str]) -> tuple[str, str] | None:
    """The first name that stands for a commit here, and that commit."""
    return next(((name, commit) for name in names if (commit := git.commit(name))), None)


def fork_from(git: Git, names: Iterable[str]) -> str | None:
    """Where HEAD parted from the first of these that git knows."""
    found = first_known(git, names)
    return git.merge_base(found[1], git.head) if found and git.head else None


class BranchWork:
    def __init__(self, store: Store, task: Task, tree: Tree) -> None:
        self._store, self._task, self._tree = store, task, tree
        with suppress(ArcError, OSError):  # the tree looks for this folder only once
            os.makedirs(store.locate_own(snapshots.FOLDER), exist_ok=True)

    @cached_property
    def seen(self) -> Files:
        tree, fork = self._tree, self._fork
        old = gitlinks.files_at(tree.git, fork) if tree.git and fork else {}
        old = {path: content for path, content in old.items() if counts(path)}
        new = {path: content for path, content in tree.files.items() if counts(path)}
        is_exempt = Patterns(config.load(self._store)["exempt"])
        return {
            path: change
            for path, change in self._claims.unexplained(tree, fork, old, new).items()
            if not is_exempt(path) or is_reserved(path) or path in tree.dirty
        }

    def sort_out(self, checkout: Checkout) -> tuple[Changes, dict[str, Other]]:
        """As for any task, but what the branch has committed is never taken for a file that was dirty before."""
        seen, dirty, builds_on = self.seen, self._tree.dirty, self._task.builds_on
        baseline = {
            path: change
            for path, change in checkout.baseline.items()
            if path in seen and path in dirty and dirty[path]["before"] == seen[path]["before"]
        }
        if self._task.amends:  # what the amended task left alone is none of this one's work, even in scope
            same = {path for path, change in baseline.items() if change["after"] == seen[path]["after"]}
            seen = {p: change for p, change in seen.items() if p not in same or self._claims.on(p)}
        if self._task.plan is None:  # no plan has had the chance to name them
            baseline |= {p: c for p, c in seen.items() if p not in dirty or p in checkout.baseline}
        changes, by_others = attribution.sort_out(
            self._task,
            checkout._replace(
                seen=seen,
                baseline=baseline,
                saw_it_all=True,
                alongside=lambda: [other for other in checkout.alongside() if other.id not in builds_on],
                earlier=lambda: [other for other in checkout.earlier() if other.id not in builds_on],
            ),
        )
        approved = {path: changes.files[path] for path in changes.approved if path in seen}
        files = {path: approved.get(path, seen[path]) for path in changes.files if path in seen}
        out_of_scope = [path for path in changes.out_of_scope if path in files or path not in changes.files]
        return changes._replace(files=files, approved=list(approved), out_of_scope=out_of_scope), by_others

    def as_shown(self, changes: Changes) -> Changes:
        """With each change starting from the file as the finished tasks left it."""
        files = dict(changes.files)
        for path in files.keys() - set(changes.approved):
            files[path] = {"before": self._as_approved(path), "after": files[path]["after"]}
        return changes._replace(files=files, unseen=[p for p in changes.unseen if not self._claims.on(p)])

    @cached_property
    def _fork(self) -> str | None:
        base = self._task.base
        if not self._tree.git or not base:  # the work began before the first commit
            return None
        # Another clone may know the base by another name, or not at all.
        names = (base, f"origin/{base}", base.removeprefix("origin/"), *USUAL_BASES)
        return fork_from(self._tree.git, names) or fork_from(self._tree.git, filter(None, self._task.heads))

    @cached_property
    def _claims(self) -> Claims:
        finished = []
        for id, approval in self._task.builds_on.items():
            with suppress(ArcError):  # then its changes are shown again
                if is_task_id(id) and (task := tasks.read(self._store, id)) and task.is_done_by(approval):
                    finished.append(task)
        return Claims(finished)

    def _as_approved(self, path: str) -> str | None:
        """The base's file with the approved changes. Where that is not to be had, more is shown, never less."""
        at_fork, now = self.seen[path]["before"], self.seen[path]["after"]
        approved = lineage.in_order([claim.change for claim in self._claims.on(path)])
        if not approved:
            return at_fork
        versions = [at_fork]
        for change in approved:
            if change["before"] in versions:
                versions.append(change["after"])
            else:
                versions.append(self._merged(path, versions[-1], change))
        version = versions[-1]
        if version == now:  # a conflict was settled in favour of the base
            version = approved[-1]["after"]
        if version == now or (version is not None and self._tree.read(path, version) is None):
            return at_fork
        return version

    def _merged(self, path: str, base: str | None, change: Change) -> str | None:
        """The base wins a conflict, so that what the branch makes of those lines is shown."""
        tree, sides = self._tree, (base, change["before"], change["after"])
        texts = tree.read_all((path, side) for side in sides)
        if not tree.git or any(side not in texts or b"\0" in texts[side] for side in sides):
            return base
        with suppress(ArcError, OSError), private.folder(tree.root) as folder, tree.objects([]) as git:
            names = [f"{folder}/{number}" for number in range(len(sides))]
            for name, side in zip(names, sides, strict=True):
                with open(name, "wb") as file:
                    file.write(texts[side or ""])
            merged = git.run("merge-file", "--stdout", "--ours", *names)
            blob = git.run("hash-object", "-w", "--stdin", stdin=merged).decode().strip()
            snapshots.keep(git, self._task.id, [blob])
            return f"{mode_after(change, base)} {blob}"
        return base
