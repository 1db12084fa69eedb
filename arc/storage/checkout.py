"""Where git keeps a checkout's own files. These are read from disk, so that the hook starts no process."""

import os

from arc.storage.files import git_top

_RESCUE = "arc-rescue"


def git_folder(top: str) -> str:
    """A work tree's own git folder. In a submodule or a linked worktree, `.git` is a file that names it."""
    entry = os.path.join(top, ".git")
    if named := _first_line(entry).removeprefix("gitdir: "):
        return os.path.realpath(os.path.join(top, named))
    return entry


def tree_around(top: str) -> str | None:
    """For a linked worktree inside another work tree of the same repository: the top of that one."""
    if not os.path.isfile(os.path.join(top, ".git")):
        return None
    outer = git_top(os.path.dirname(top))
    if outer and outer != top and shared_folder(outer) == shared_folder(top):
        return outer
    return None


def head_name(top: str) -> str:
    """The branch that is checked out, or the commit. It is empty where git keeps no plain file of it."""
    name = _first_line(os.path.join(git_folder(top), "HEAD")).removeprefix("ref: refs/heads/")
    return "" if name == ".invalid" else name


def rescue_root(root: str) -> str | None:
    """The folder, out of the reach of `git clean` and `git stash`, that holds a project's rescue copy."""
    top = git_top(root)
    if not top or not os.path.isfile(os.path.join(folder := git_folder(top), "HEAD")):
        return None
    return os.path.normpath(os.path.join(folder, _RESCUE, os.path.relpath(root, top)))


def shared_folder(top: str) -> str:
    """Where git keeps what all work trees of the repository share."""
    folder = git_folder(top)
    return os.path.realpath(os.path.join(folder, _first_line(os.path.join(folder, "commondir"))))


def _first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""
