"""Renames, line counts and diffs, from git. However many files there are, each takes at most six processes."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from arc.changes.git import Git
from arc.changes.tree import Tree, blob_id, blob_ids, sides
from arc.rules.errors import ArcError
from arc.rules.shapes import Change

_NUMSTAT = re.compile(r"(\d+|-)\t(\d+|-)\t(?:\0([^\0]+)\0)?([^\0]+)\0")
_SIDES = ("before", "after")


class LineCounts(NamedTuple):
    added: int | None
    """None if the file is binary, or a side of it is not to be had."""
    removed: int | None
    renamed_from: str | None


def compare(tree: Tree, changes: Mapping[str, Change]) -> dict[str, LineCounts]:
    """For each path. A renamed file is there by its new path only."""
    result = dict.fromkeys(changes, LineCounts(None, None, None))
    for added, removed, old, path in _NUMSTAT.findall(_diff(tree, changes, "--numstat", "-z")):
        if old:
            del result[old]
        lines = [None if number == "-" else int(number) for number in (added, removed)]
        result[path] = LineCounts(lines[0], lines[1], old or None)
    return result


def unified(tree: Tree, changes: Mapping[str, Change]) -> str:
    """Git's plain diff. A file is left out if a side of it is not to be had."""
    diff = _diff(tree, changes, "--patch", "--unified=3")
    return diff.encode(errors="surrogateescape").decode(errors="replace")


def _diff(tree: Tree, changes: Mapping[str, Change], *options: str) -> str:
    if not tree.git or not changes:
        return ""
    try:
        with tree.objects(sides(changes)) as git:
            entries = _entries(changes, set(git.sizes(blob_ids(sides(changes)))))
            if not entries:
                return ""
            # One tree holds both sides. A file that both share keeps either from being empty.
            shared = next(iter(entries.values()))
            entries |= {f"{side}/.arc/both": shared for side in _SIDES}
            # Away from the work tree, whose attributes could hide a diff.
            place = os.path.dirname(git.variables["GIT_INDEX_FILE"])
            git = Git(place, place, git.variables).using(GIT_DIR=git.folder, GIT_WORK_TREE=place)
            git.enter(entries)
            both = git.text("write-tree")
            command = ("-c", f"core.attributesFile={os.devnull}", "diff-tree", "-r", "--find-renames")
            return git.run(*command, *options, f"{both}:before", f"{both}:after").decode(
                errors="surrogateescape"
            )
    except ArcError:  # there is no room to write the tree
        return ""


def _entries(changes: Mapping[str, Change], stored: set[str]) -> dict[str, str]:
    entries: dict[str, str] = {}
    for path, change in changes.items():
        contents = dict(zip(_SIDES, (change["before"], change["after"]), strict=True))
        present = {f"{side}/{path}": content for side, content in contents.items() if content}
        if _is_path(path) and all(blob_id(content) in stored for content in present.values()):
            entries |= present
    return entries


def _is_path(path: str) -> bool:
    """A cloned state can hold any text."""
    return not re.search("[\0\ud800-\udc7f\udd00-\udfff]", path) and "" not in path.split("/")
