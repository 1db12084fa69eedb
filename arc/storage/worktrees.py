"""The same project in the repository's other work trees."""

import os

from arc.storage.checkout import tree_around
from arc.storage.files import git_top
from arc.storage.git import ask_git
from arc.storage.store import Store


def project_around(store: Store) -> Store | None:
    """For a worktree inside the project's folder, such as .claude/worktrees/NAME: that project."""
    top = git_top(store.root)
    outer = tree_around(top) if top else None
    if not top or not outer:
        return None
    return Store(os.path.normpath(os.path.join(outer, os.path.relpath(store.root, top))))


def other_worktrees(store: Store) -> list[Store]:
    top = git_top(store.root)
    if not top or not (os.path.isfile(f"{top}/.git") or os.path.isdir(f"{top}/.git/worktrees")):
        return []
    lines = os.fsdecode(ask_git(store.root, "worktree", "list", "--porcelain")).split("\n")
    tops = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    roots = [os.path.realpath(os.path.join(other, os.path.relpath(store.root, top))) for other in tops]
    return [Store(root) for root in roots if root != store.root]
