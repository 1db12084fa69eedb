"""A commit's files, read through its gitlinks into the repositories that are checked out there."""

import os
import re

from arc.changes.git import SUBMODULE, Git

_GITLINK = re.compile(rf"{SUBMODULE} ([0-9a-f]{{40,64}})")


def files_at(git: Git, commit: str) -> dict[str, str]:
    """Each file's content."""
    entries = [entry.partition("\t") for entry in git.text("ls-tree", "-rz", commit).split("\0")]
    files = {path: f"{entry[:6]} {entry.split()[2]}" for entry, _, path in entries if path}
    for path in [path for path, content in files.items() if content.startswith(SUBMODULE)]:
        files |= files_behind(git.root, path, files.pop(path))
    return files


def files_behind(root: str, path: str, content: str | None) -> dict[str, str]:
    """The files that one entry stands for. A gitlink stays one if its commit is not here, or has a .arc/."""
    if content is None:
        return {}
    folder, link = os.path.join(root, path), _GITLINK.fullmatch(content)
    if link and os.path.realpath(folder) == os.path.normpath(folder) and os.path.lexists(f"{folder}/.git"):
        git = Git(folder, folder)
        if git.commit(link[1]) and not os.path.isdir(f"{folder}/.arc"):
            return {f"{path}/{name}": entry for name, entry in files_at(git, link[1]).items()}
    return {path: content}
