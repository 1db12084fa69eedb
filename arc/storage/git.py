"""The one place that starts git. Nothing here writes to the repository, or runs a program that it names."""

import os
from collections.abc import Mapping, Sequence

from arc.model.errors import ArcError

_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "log.showSignature=false",
    "safe.bareRepository=explicit",
    # The rest is for a private index, which must hold what the files hold and leave nothing in .git.
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.fsync=none",
)
# Set when Arc runs inside a git hook, and then meant for that one repository only.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_LITERAL_PATHSPECS")


def run_git(
    folder: str, arguments: Sequence[str], stdin: bytes, variables: Mapping[str, str]
) -> tuple[int, bytes, bytes]:
    """The exit code, standard output and standard error."""
    import subprocess  # the hook's usual path never comes here

    environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", **variables}
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True)
    except OSError as error:
        raise ArcError("git_failed", f"Cannot run git: {error.strerror}.", "Put git on the PATH.") from None
    return done.returncode, done.stdout, done.stderr


def ask_git(folder: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """What git prints, for a caller that can do without an answer."""
    try:
        return run_git(folder, arguments, stdin, {})[1]
    except ArcError:
        return b""
