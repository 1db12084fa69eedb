"""A copy of each open task in the work tree's git folder, for when git removes its files or takes them back.

The copy has the layout of a project, so it is read like one.
"""

import io
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.task import Task
from arc.store import LOCAL, Store, start_path, tasks
from arc.store.git import ask_git, git_folder, git_top, head_name, rescue_root
from arc.store.state import parse_state, state_path

_MOST_PLACES = 200


class Whereabouts(NamedTuple):
    is_elsewhere: bool
    """Another branch, or a stash made on one, has all of its history. Or a rebase will bring it back."""
    is_stashed: bool
    """A stash made on this branch has."""


def whereabouts(store: Store, task: Task) -> Whereabouts:
    folder = git_folder(git_top(store.root) or store.root)
    if any(os.path.isdir(os.path.join(folder, name)) for name in ("rebase-merge", "rebase-apply")):
        return Whereabouts(is_elsewhere=True, is_stashed=False)

    branch = "".join(_lines(store, "branch", "--show-current"))
    options = ("--sort=-committerdate", f"--count={_MOST_PLACES}", "--format=%(refname) %(symref)")
    elsewhere: list[str] = []
    stashed_here: list[str] = []
    for line in _lines(store, "for-each-ref", *options, "refs/heads", "refs/remotes"):
        ref, _, alias_of = line.partition(" ")
        name = ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]
        if name != branch and not alias_of:
            elsewhere.append(ref)
    for line in _lines(store, "stash", "list", f"--max-count={_MOST_PLACES}", "--format=%H %s"):
        commit, _, subject = line.partition(" ")  # "WIP on BRANCH: …" or "On BRANCH: …"
        is_ours = subject.partition(":")[0].endswith(f" {branch or '(no branch)'}")
        places = stashed_here if is_ours else elsewhere
        places += [commit, f"{commit}^3"]  # the third parent has the untracked files
    return Whereabouts(_any_has(store, elsewhere, task), _any_has(store, stashed_here, task))


def _lines(store: Store, *arguments: str) -> list[str]:
    return os.fsdecode(ask_git(store.root, *arguments)).splitlines()


def _any_has(store: Store, commits: list[str], task: Task) -> bool:
    if not commits:
        return False
    asked = "".join(f"{commit}:./{state_path(task.id)}\n" for commit in commits)
    answers = io.BytesIO(ask_git(store.root, "cat-file", "--batch", stdin=os.fsencode(asked)))
    contents = set()
    while header := answers.readline().split():
        if header[-1].isdigit():
            contents.add(answers.read(int(header[-1]) + 1))
    return any(_has_history_of(content, task) for content in contents)


def _has_history_of(content: bytes, task: Task) -> bool:
    try:
        history = parse_state(task.id, content)["history"]
    except ArcError:
        return False
    return all(event in history for event in task.state["history"])


_WITHOUT_IT = "To go on without it, the person runs `arc pause`."


class Loss(NamedTuple):
    task: Task
    """As Arc last saw it."""
    copy: Store
    error: ArcError


def copy_of(store: Store) -> Store | None:
    root = rescue_root(store.root)
    return Store(root) if root else None


def keep(store: Store, task: Task) -> None:
    """Bring a task's copy up to date. Where the git folder is read-only, Arc goes on without."""
    copy = copy_of(store)
    if copy is None:
        return
    paths = [*task.state["artifacts"].values(), start_path(task.id), state_path(task.id)]
    if task.closed:
        for path in [*paths, _away_path(task.id)]:
            with suppress(OSError, ArcError):
                os.remove(copy.locate_own(path))
    elif not ahead_of(store, copy, task.id):
        for path in paths:
            with suppress(ArcError):
                content = store.read(path, limits.STATE_BYTES)
                if content is not None and content != copy.read(path, limits.STATE_BYTES):
                    copy.write(path, content, via=LOCAL, durable=False)


def ahead_of(store: Store, other: Store, task_id: str) -> Task | None:
    """The task in `other`, if it is open there, and `store` lacks it or has only the start of its history."""
    path = state_path(task_id)
    with suppress(ArcError):  # a state that cannot be read is named elsewhere, and never overwritten
        # The copy is written last. Read first, it cannot seem ahead of a state that is being written.
        theirs, ours = other.read(path, limits.STATE_BYTES), store.read(path, limits.STATE_BYTES)
        if theirs is None or theirs == ours:
            return None
        task = Task(parse_state(task_id, theirs))
        if task.closed:
            return None
        if ours is None:
            return task
        history, longer = parse_state(task_id, ours)["history"], task.state["history"]
        if len(history) < len(longer) and history == longer[: len(history)]:
            return task
    return None


def loss_of(store: Store, task_id: str) -> Loss | None:
    """What git took from a task. A switch to another branch takes nothing."""
    copy = copy_of(store)
    task = ahead_of(store, copy, task_id) if copy else None
    if not copy or not task:
        return None
    branch = head_name(git_top(store.root) or store.root)
    # With this note, only the first edit on such a branch has to ask git.
    away = {"branch": branch, "events": len(task.state["history"])}
    if branch and copy.read_own(_away_path(task_id)) == away:
        return None

    found = whereabouts(store, task)
    if found.is_elsewhere:
        with suppress(ArcError):
            copy.write(_away_path(task_id), json.dumps(away), via=LOCAL, durable=False)
        return None

    message = f"The files of task {task_id} are gone."
    if os.path.exists(os.path.join(store.root, state_path(task_id))):
        message = f"The files of task {task_id} went back to an older version."
    way = f"`resume {task_id}` restores them."
    if found.is_stashed:
        way = (
            f"`git stash pop` brings them back. Or {way} "
            "To pop after that, first delete them again; then `resume`."
        )
    return Loss(task, copy, ArcError("lost_task", message, f"{way} {_WITHOUT_IT}"))


def losses(store: Store) -> list[Loss]:
    """Of the tasks taken up here."""
    return [loss for task_id in tasks.read_taken(store).ids if (loss := loss_of(store, task_id))]


def require_whole(store: Store, name: str | None) -> None:
    """Refuse a command if the task that it means is lost. Git-ignored notes are put back without a word."""
    may_be_meant = True
    for task_id in tasks.read_taken(store).ids:
        is_meant = may_be_meant if name is None else task_id.startswith(name.strip().lower() or "/")
        if loss := loss_of(store, task_id):
            if is_meant:
                raise loss.error
        elif os.path.exists(os.path.join(store.root, state_path(task_id))):
            may_be_meant = False
            put_back_start(store, task_id)


def put_back_start(store: Store, task_id: str) -> None:
    """What was dirty when the task began. `git clean -fdx` removes it even if the task was committed."""
    copy, path = copy_of(store), start_path(task_id)
    with suppress(ArcError):
        if copy and store.read(path, 0) is None and (text := copy.read_text(path, limits.STATE_BYTES)):
            store.save(path, text)


def refresh(store: Store, here: Iterable[Task]) -> None:
    """Copy what changed outside Arc's verbs, such as a plan that is being written."""
    for task in here:
        put_back_start(store, task.id)
        keep(store, task)


def _away_path(task_id: str) -> str:
    return f"{LOCAL}/away/{task_id}.json"
