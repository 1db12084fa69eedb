"""The facts about a task's work, gathered from git when a rule first asks for them."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from arc.changes import attribution, diffs, hidden, patch, snapshots
from arc.changes.attribution import Changes, Checkout, Other, Others, began_at, read_start
from arc.changes.fork import Claims, Seen, Start, made_here, read_reflog, reflog_mark, seen_here
from arc.changes.git import Git, files_at
from arc.changes.patch import mode_after
from arc.changes.tree import Tree, counts, fingerprint_of
from arc.clients import CLIENTS
from arc.rules import digest
from arc.rules.errors import ArcError
from arc.rules.requirements import with_work
from arc.rules.scope import Patterns, Scope, is_reserved
from arc.rules.shapes import Change, Files, Plan
from arc.rules.standing import Standing
from arc.rules.task import Task
from arc.store import Store, dump, start_path, tasks
from arc.store.settings import load_config
from arc.store.state import is_task_id, state_path


def note_start(
    store: Store, task_id: str, tree: Tree, *, began_here: bool, amends: str | None = None
) -> None:
    """Remember how this checkout stood, so that what came before is not taken for the task's work."""
    if tree.git:
        start: dict[str, object] = {"dirty": tree.with_patches(tree.dirty), "hidden": hidden.at_start(tree)}
        start["mark"] = reflog_mark(read_reflog(tree.git))
        start["gitlinks"] = {p: tree.listing.files[p] for p, git in tree.listing.inner.items() if git.head}
        if amends:  # a follow-up covers what has changed since that task
            start["dirty"] = read_start(store, amends).get("dirty", {})
        if began_here:
            start["head"] = tree.git.head
        store.save(start_path(task_id), dump(start))


def note_arrival(store: Store, task: Task) -> None:
    """The same, for a task that is first taken up here after it came through git, or from the first format."""
    if not read_start(store, task.id):
        tree, has_start = Tree(store.root), bool(task.heads)
        path = state_path(task.id)
        if not has_start or (tree.git and not tree.is_dirty(path) and not made_here(tree.git, path)):
            note_start(store, task.id, tree, began_here=not has_start)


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
        old = files_at(tree.git, fork) if tree.git and fork else {}
        old = {path: content for path, content in old.items() if counts(path)}
        new = {path: content for path, content in tree.files.items() if counts(path)}
        is_exempt = Patterns(load_config(self._store)["exempt"])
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
        return changes._replace(files=files, hidden=[p for p in changes.hidden if not self._claims.on(p)])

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
        approved = patch.in_order([claim.change for claim in self._claims.on(path)])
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
        with (
            suppress(ArcError, OSError),
            snapshots.private_folder(tree.root) as folder,
            tree.objects([]) as git,
        ):
            names = [f"{folder}/{number}" for number in range(len(sides))]
            for name, side in zip(names, sides, strict=True):
                with open(name, "wb") as file:
                    file.write(texts[side or ""])
            merged = git.run("merge-file", "--stdout", "--ours", *names)
            blob = git.run("hash-object", "-w", "--stdin", stdin=merged).decode().strip()
            snapshots.keep(git, self._task.id, [blob])
            return f"{mode_after(change, base)} {blob}"
        return base


def standing_now(store: Store, task: Task) -> Standing:
    """Where a task stands. Git is asked only if the task was submitted, as its code may have changed since."""
    standing = tasks.glance(store, task)
    if standing.status == "waiting":
        with suppress(ArcError):  # the gate will name the problem
            return with_work(standing, task, Work(store, task))
    return standing


def _is_code(plan: Plan | None) -> Callable[[str], bool]:
    is_doc, steps = Patterns(plan["docs"] if plan else []), Scope(["steps"], plan)
    return lambda path: not is_doc(path) or steps.allows(path)


class Work:
    def __init__(self, store: Store, task: Task) -> None:
        self._store = store
        self._task = task
        self.tree = Tree(store.root)
        self._branch = None if task.base is None else BranchWork(store, task, self.tree)

    @property
    def head(self) -> str | None:
        return self.tree.git.head if self.tree.git else None

    @cached_property
    def fingerprint(self) -> str:
        """Of all the code: every file but Arc's own and those that only `docs` names."""
        return self.fingerprint_under(self._task.plan)

    def fingerprint_under(self, plan: Plan | None) -> str:
        """What the fingerprint would be with another plan's `docs` and steps."""
        return self.tree.fingerprint(_is_code(plan))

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
        names = {self.own_fingerprint, *self.fingerprints}
        if self.tree.parts:  # format version 2 took an inner repository for one file
            names.add(fingerprint_of(self.tree.files_and_gitlinks, _is_code(self._task.plan)))
        return names

    @cached_property
    def whole(self) -> str:
        """The fingerprint of every file but Arc's own, the docs too."""
        return self.fingerprint_under(None)

    @cached_property
    def tests(self) -> str:
        """Of the task's own changes to test files, so that a pull or a rebase keeps it."""
        is_test = Scope(["tests"], self._task.plan, self._task.rules).allows
        if not self.tree.git:
            return self.tree.fingerprint(is_test)
        return digest.of_data({path: c["after"] for path, c in self.changes.files.items() if is_test(path)})

    @property
    def seen(self) -> dict[str, Change]:
        """Every change made here since the task began, whoever's it is."""
        return self._branch.seen if self._branch else self._seen.files

    @cached_property
    def changes(self) -> Changes:
        changes = self._sorted[0]
        if not self.tree.git:
            return changes
        start = self._start.get("hidden", {})
        not_shown = hidden.not_shown(self.tree, self._task.plan, changes.files, start, began_at(self._task))
        changes = changes._replace(hidden=not_shown)
        return self._branch.as_shown(changes) if self._branch else changes

    @property
    def changed_by_others(self) -> dict[str, str]:
        """The files that other tasks changed here since this one began, each with that task's id."""
        return {path: other.id for path, other in self._sorted[1].items()}

    @cached_property
    def compared(self) -> dict[str, diffs.LineCounts]:
        return diffs.compare(self.tree, self.changes.files)

    def diff_of(self, paths: list[str]) -> str:
        return diffs.unified(self.tree, {path: self.changes.files[path] for path in paths}, context=0)

    @property
    def arrived(self) -> list[str]:
        """The files that other people's commits have changed since the task began."""
        return [path for path in self._seen.moved or {} if path not in self.changes.files]

    @cached_property
    def in_scope(self) -> str:
        """A digest of the task's own work, docs included: what a formatter is there for."""
        if not self.tree.git:
            return self.whole
        own = self.changes.files.keys() - set(self.changes.out_of_scope)
        return digest.of_data({path: self.changes.files[path]["after"] for path in own})

    def keep_snapshot(self) -> None:
        """Keep the changed files as they are now. Without room on the disk, a later diff only shows less."""
        if not self.tree.git:
            return
        with suppress(ArcError, OSError):
            contents = [(path, change["after"]) for path, change in self.changes.files.items()]
            with self.tree.objects(contents) as git:
                snapshots.keep(git, self._task.id, snapshots.blob_ids(contents))
            snapshots.prune(self._store.root, tasks.read_taken(self._store).ids)

    def to_store(self, paths: list[str]) -> dict[str, Change]:
        whole = self._sorted[0].files
        return self.tree.with_patches({path: whole[path] for path in paths if path in whole})

    @cached_property
    def _seen(self) -> Seen:
        if not self.tree.git:
            return Seen({}, None)
        heads = self._task.heads
        start = Start(
            head=self._start.get("head", heads[0] if heads else self.head),
            time=began_at(self._task),
            mark=self._start.get("mark"),
            began_here="head" in self._start,
            last_recorded=heads[-1] if heads else None,
            state_path=state_path(self._task.id),
            gitlinks=self._start.get("gitlinks", {}),
        )
        return seen_here(self.tree, start, self._task.scope.allows)

    @cached_property
    def _sorted(self) -> tuple[Changes, dict[str, Other]]:
        if not self.tree.git:
            return Changes({}, [], [], [], [], []), {}
        checkout = Checkout(
            seen={path: change for path, change in self.seen.items() if path not in self._clients_notes},
            baseline=self._start.get("dirty", {}),
            saw_it_all="head" in self._start,
            contents=self.tree,
            alongside=lambda: self._others.alongside,
            earlier=lambda: self._others.earlier,
        )
        if self._branch:
            return self._branch.sort_out(checkout)
        return attribution.sort_out(self._task, checkout)

    @cached_property
    def _clients_notes(self) -> set[str]:
        """A client's own plan and memory files are no part of the work, unless a step names them."""
        steps, root = Scope(["steps"], self._task.plan), self._store.root
        notes = [path for path in self.seen if path.endswith(".md") and not steps.allows(path)]
        return {
            p for p in notes if any(client.owns(os.path.join(root, p), root) for client in CLIENTS.values())
        }

    @cached_property
    def _start(self) -> dict[str, Any]:
        return read_start(self._store, self._task.id)

    @cached_property
    def _others(self) -> Others:
        return Others(self._store, self._task, self.tree, self._seen.moved)
