"""Where git keeps a task that the work tree lacks: on another branch, or in a stash."""

import io
import os
from typing import NamedTuple

from arc.model.errors import ArcError
from arc.model.task import Task
from arc.storage.checkout import git_folder
from arc.storage.files import git_top
from arc.storage.git import ask_git
from arc.storage.store import Store, parse_state, state_path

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
