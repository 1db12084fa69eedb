"""The one place that starts git, and where git keeps a checkout's own files.

Nothing here writes to the repository, or runs a program that it names. Git's files are read from disk, so that
the hook starts no process.
"""

import os
from collections.abc import Mapping, Sequence

from arc.rules.errors import ArcError

# So that Arc reads the same for everyone. What says how files are stored or ignored stays the user's to set.
_SETTINGS = (
    # Nothing runs.
    *("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "log.showSignature=false"),
    "safe.bareRepository=explicit",
    # Output has one form.
    *("i18n.logOutputEncoding=UTF-8", "core.quotePath=false", "color.ui=false", "merge.conflictStyle=merge"),
    *("log.follow=false", "log.showRoot=true", "core.bigFileThreshold=512m", f"diff.orderFile={os.devnull}"),
    *("diff.algorithm=myers", "diff.indentHeuristic=true", "diff.interHunkContext=0"),
    *("diff.renameLimit=1000", "diff.relative=false", "diff.suppressBlankEmpty=false"),
    # A private index holds what the files hold, and leaves nothing in .git.
    *("core.ignoreStat=false", "core.safecrlf=false", "core.splitIndex=false", "core.fsync=none"),
)
# Of git's variables only these are passed on. They say where git and its settings are.
_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH")
_RESCUE = "arc-rescue"


def run_git(
    folder: str, arguments: Sequence[str], stdin: bytes, variables: Mapping[str, str]
) -> tuple[int, bytes, bytes]:
    """The exit code, standard output and standard error."""
    import subprocess  # the hook's usual path never comes here

    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_VARIABLES)
    }
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", **variables}
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True)
    except OSError as error:
        raise ArcError("git_failed", f"Cannot run git: {error.strerror}.", "Put git on the PATH.") from None
    if done.returncode and b"safe.directory" in done.stderr:
        import shlex

        top = git_top(folder) or folder
        hint = f"If you trust it, run: git config --global --add safe.directory {shlex.quote(top)}"
        raise ArcError("git_failed", f"Git refuses to read {top}, because another user owns it.", hint)
    return done.returncode, done.stdout, done.stderr


def ask_git(folder: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """What git prints, for a caller that can do without an answer."""
    try:
        return run_git(folder, arguments, stdin, {})[1]
    except ArcError:
        return b""


def upward(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def git_top(folder: str) -> str | None:
    return next((f for f in upward(folder) if os.path.lexists(os.path.join(f, ".git"))), None)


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
