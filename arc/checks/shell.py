"""The shell and the environment that a check gets."""

import os
import shutil
import sys

from arc.storage.files import git_top, upward

_VIRTUAL_ENVIRONMENTS = (".venv", "venv")


def find_bash() -> str | None:
    if sys.platform == "win32":
        return git_bash(shutil.which("git"))
    return shutil.which("bash") or shutil.which("bash", path=os.defpath)


def git_bash(git: str | None) -> str | None:
    """Found from git.exe, since the `bash` on Windows's PATH is often WSL's, which starts another system."""
    if git is None:
        return None
    for folder in upward(os.path.dirname(git))[:3]:  # git.exe is in bin, cmd or mingw64/bin
        bash = os.path.join(folder, "bin", "bash.exe")
        if os.path.isfile(bash):
            return bash
    return None


def environment(folder: str) -> dict[str, str]:
    """Arc's own, with the project's tools on the PATH. A client starts Arc with nothing activated."""
    variables = dict(os.environ)
    variables.setdefault("CI", "true")  # else some runners watch for changes and never end
    scripts = "Scripts" if sys.platform == "win32" else "bin"
    python = _existing([os.path.join(folder, name, scripts) for name in _VIRTUAL_ENVIRONMENTS])
    top = git_top(folder) or folder  # a workspace keeps its packages above its members
    parents = [parent for parent in upward(folder) if parent.startswith(top)]
    node = _existing([os.path.join(parent, "node_modules", ".bin") for parent in parents])
    inherited = os.get_exec_path()
    if variables.get("VIRTUAL_ENV"):  # the user chose that one
        variables["PATH"] = os.pathsep.join([*node, *inherited, *python])
    else:
        variables["PATH"] = os.pathsep.join([*python, *node, *inherited])
    return variables


def _existing(folders: list[str]) -> list[str]:
    return [folder for folder in folders if os.path.isdir(folder)]
