"""A copy of each task in the work tree's git folder, for when git removes its files or takes them back.

It is kept until the task is dropped, or is finished and committed. It has the layout of a project, so it is
read like one.
"""

import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.task import Task
from arc.store import LOCAL, Store, start_path, tasks
from arc.store.git import ask_git, git_folder, git_top, head_name, rescue_root
from arc.store.state import is_task_id, parse_state, state_path

_MOST_PLACES = 200
_FINISHED = f"{LOCAL}/finished"
"""In the copy: an empty file for each finished task that was not yet seen in a commit."""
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
    if copy and task.dropped:
        _forget(copy, task)
    elif copy and not ahead_of(store, copy, task.id):
        for path in [*pages_of(task), start_path(task.id), state_path(task.id)]:
            with suppress(ArcError):
                content = store.read(path, limits.STATE_BYTES)
                if content is not None and content != copy.read(path, limits.STATE_BYTES):
                    copy.write(path, content, via=LOCAL, durable=False)
        if task.closed:
            _forget_committed(store, _finished(store))
            with suppress(ArcError):
                copy.write(f"{_FINISHED}/{task.id}", b"", via=LOCAL, durable=False)


def refresh(store: Store, here: Iterable[Task]) -> None:
    """Follow what changed outside Arc's commands, such as a plan that is being written, or a commit."""
    finished = _finished(store)
    for task in here:
        if task.closed:  # it was finished elsewhere
            finished.append(task.id)
        else:
            put_back_start(store, task.id)
            keep(store, task)
    _forget_committed(store, finished)


def pages_of(task: Task) -> list[str]:
    return [*task.state["artifacts"].values(), *([task.record_path] if task.closed else [])]


def ahead_of(store: Store, other: Store, task_id: str) -> Task | None:
    """The task in `other`, if `store` lacks it or has only the start of its history."""
    path = state_path(task_id)
    with suppress(ArcError):  # a state that cannot be read is named elsewhere, and never overwritten
        # The copy is written last. Read first, it cannot seem ahead of a state that is being written.
        theirs, ours = other.read(path, limits.STATE_BYTES), store.read(path, limits.STATE_BYTES)
        if theirs is None or theirs == ours:
            return None
        task = Task(parse_state(task_id, theirs))
        if task.dropped:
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

    is_elsewhere, is_stashed = _whereabouts(store, task)
    if is_elsewhere:
        with suppress(ArcError):
            copy.write(_away_path(task_id), json.dumps(away), via=LOCAL, durable=False)
        return None

    message = f"The files of task {task_id} are gone."
    if os.path.exists(os.path.join(store.root, state_path(task_id))):
        message = f"The files of task {task_id} went back to an older version."
    way = f"`resume {task_id}` restores them."
    if is_stashed:
        way = (
            f"`git stash pop` brings them back. Or {way} "
            "To pop after that, first delete them again; then `resume`."
        )
    return Loss(task, copy, ArcError("lost_task", message, f"{way} {_WITHOUT_IT}"))


def losses(store: Store) -> list[Loss]:
    """Of the tasks that are taken up here, or were finished here."""
    ids = dict.fromkeys([*tasks.read_taken(store).ids, *_finished(store)])
    return [loss for task_id in ids if (loss := loss_of(store, task_id))]


def stop_reporting(store: Store) -> None:
    """The finished tasks that are lost. Their copies stay, for `resume`."""
    for loss in losses(store):
        _remove(loss.copy, f"{_FINISHED}/{loss.task.id}")


def require_whole(store: Store, name: str | None) -> None:
    """Refuse a command if the task that it means is lost. Git-ignored notes are put back without a word."""
    start, may_be_meant = (name or "").strip().lower() or "/", name is None
    for task_id in [*tasks.read_taken(store).ids, *(id for id in _finished(store) if id.startswith(start))]:
        if loss := loss_of(store, task_id):
            if may_be_meant or task_id.startswith(start):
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


def _finished(store: Store) -> list[str]:
    copy = copy_of(store)
    return sorted(filter(is_task_id, copy.names(_FINISHED))) if copy else []


def _forget_committed(store: Store, ids: list[str]) -> None:
    if copy := copy_of(store):
        for task in _committed(store, [("HEAD", id) for id in ids]):
            if task.closed:
                _forget(copy, task)


def _forget(copy: Store, task: Task) -> None:
    notes = (f"{_FINISHED}/{task.id}", start_path(task.id), _away_path(task.id))
    for path in (state_path(task.id), *pages_of(task), *notes):
        _remove(copy, path)


def _remove(copy: Store, path: str) -> None:
    with suppress(OSError, ArcError):
        os.remove(copy.locate_own(path))


def _whereabouts(store: Store, task: Task) -> tuple[bool, bool]:
    """Does git have all of its history elsewhere, as on another branch? And does a stash made on this one?"""
    folder = git_folder(git_top(store.root) or store.root)
    if any(os.path.isdir(os.path.join(folder, name)) for name in ("rebase-merge", "rebase-apply")):
        return True, False  # the rebase will bring it back

    def lines(*arguments: str) -> list[str]:
        return os.fsdecode(ask_git(store.root, *arguments)).splitlines()

    def any_has_it(commits: list[str]) -> bool:
        histories = (found.state["history"] for found in _committed(store, [(c, task.id) for c in commits]))
        return any(all(event in history for event in task.state["history"]) for history in histories)

    branch = "".join(lines("symbolic-ref", "HEAD")).removeprefix("refs/heads/")
    options = ("--sort=-committerdate", f"--count={_MOST_PLACES}", "--format=%(refname) %(symref)")
    # A finished task that was committed, and then taken off the branch, was not lost.
    elsewhere = (
        lines("rev-list", f"--since={task.started}", "HEAD", "--", state_path(task.id)) if task.closed else []
    )
    stashed_here: list[str] = []
    for line in lines("for-each-ref", *options, "refs/heads", "refs/remotes"):
        ref, _, alias_of = line.partition(" ")
        name = ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]
        if name != branch and not alias_of:
            elsewhere.append(ref)
    for line in lines("stash", "list", f"--max-count={_MOST_PLACES}", "--format=%H %s"):
        commit, _, subject = line.partition(" ")  # "WIP on BRANCH: …" or "On BRANCH: …"
        is_ours = subject.partition(":")[0].endswith(f" {branch or '(no branch)'}")
        places = stashed_here if is_ours else elsewhere
        places += [commit, f"{commit}^3"]  # the third parent has the untracked files
    return any_has_it(elsewhere), any_has_it(stashed_here)


def _committed(store: Store, wanted: list[tuple[str, str]]) -> Iterator[Task]:
    """For each commit and id: that task, if the commit has it."""
    asked = "".join(f"{commit}:./{state_path(id)}\n" for commit, id in wanted)
    answers = io.BytesIO(
        ask_git(store.root, "cat-file", "--batch", stdin=os.fsencode(asked)) if asked else b""
    )
    for _, id in wanted:
        if (size := answers.readline().rstrip().rpartition(b" ")[2]).isdigit():
            with suppress(ArcError):
                yield Task(parse_state(id, answers.read(int(size) + 1)))


def _away_path(task_id: str) -> str:
    return f"{LOCAL}/away/{task_id}.json"
