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
    if outer and outer != top and _shared_folder(outer) == _shared_folder(top):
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


def ask_git(folder: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """Git's answer, or nothing if it fails. The hook's usual path never comes here."""
    import subprocess

    # Inside a git hook, these are meant for that one repository only.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_LITERAL_PATHSPECS")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
    command = ["git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", *arguments]
    try:
        return subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True).stdout
    except OSError:
        return b""


def _shared_folder(top: str) -> str:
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
