"""Files that git cannot show, though a task relies on them. What tools leave in ignored folders is none of them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from arc.changes.git import separated
from arc.changes.tree import Tree, counts
from arc.clients import CLIENTS
from arc.rules.scope import Patterns, step_patterns
from arc.rules.shapes import Files, Plan
from arc.store import Store
from arc.store.git import upward
from arc.store.tasks import other_worktrees

_OUTPUT_FOLDERS = {
    *("node_modules", "vendor", "venv", "env", "build", "_build", "dist", "target", "out", "bin", "obj"),
    *("coverage", "htmlcov", "generated", "gen", "tmp", "Pods"),
}
_OUTPUT_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-info")
# Editors and agents add to these, and to the ignore rules for them, without being asked.
_SETTINGS_FOLDERS = {*(f".{name}" for name in CLIENTS), ".idea", ".vscode", ".husky"}
_MOST_WALKED = 2_000


def at_start(tree: Tree) -> dict[str, dict[str, list[str]]]:
    """For each repository: what is ignored, and the ignore rules that no commit would show."""
    result = {}
    for prefix, part in tree.repositories():
        assert part.git
        ignored = list(filter(counts, part.listing.ignored))
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        personal = part.git.text("config", "--path", "core.excludesFile", check=False)
        rules: list[str] = []
        for source in (f"{part.git.shared_folder}/info/exclude", personal or f"{settings}/git/ignore"):
            with suppress(OSError), open(os.path.join(part.git.top, source), "rb") as file:
                rules += [os.fsdecode(line.strip()) for line in file]
        result[prefix] = {"ignored": ignored, "rules": rules}
    return result


def not_shown(tree: Tree, plan: Plan | None, changed: Files, start: Mapping[str, Any]) -> list[str]:
    """`start` is what `at_start` gave. Where it says nothing, no ignored file counts as new."""
    patterns = [*step_patterns(plan), *plan["docs"]] if plan else []
    is_planned, named = Patterns(patterns), [pattern for pattern in patterns if "*" not in pattern]
    suffixes = {os.path.splitext(path)[1] for path in (*patterns, *filter(is_planned, changed))} - {""}
    found = set()
    for prefix, part in tree.repositories():
        ignored = _Ignored(part, start.get(prefix))
        paths = [path.removeprefix(prefix) for path in named if path.startswith(prefix)]
        here = [*filter(ignored.covers, paths), *ignored.by_a_new_rule()]
        here += [p for p in part.listing.unreadable if p in part.files or is_planned(prefix + p)]
        # Under a wildcard, only its kind tells a source file from a by-product.
        new = ignored.new_files() if suffixes else ()
        here += [p for p in new if os.path.splitext(p)[1] in suffixes and is_planned(prefix + p)]
        found |= {prefix + path for path in here}
    return sorted(found - changed.keys())


class _Ignored:
    """What git ignores in one repository."""

    def __init__(self, tree: Tree, start: Mapping[str, list[str]] | None) -> None:
        self._tree, self._entries = tree, set(tree.listing.ignored)
        self._old_rules = start["rules"] if start else []
        new = filter(counts, self._entries.difference(start["ignored"]) if start else ())
        self._new = {entry for entry in new if not any(map(self._is_a_tools, _folders(entry)))}

    def covers(self, path: str) -> bool:
        ignored = path in self._entries or any(f"{folder}/" in self._entries for folder in _folders(path))
        return ignored and path not in self._tree.files and os.path.isfile(f"{self._tree.root}/{path}")

    def new_files(self) -> Iterator[str]:
        for entry in self._new:
            yield from islice(self._files_in(entry), _MOST_WALKED)

    def by_a_new_rule(self) -> list[str]:
        """Those hidden by a rule that was added since the task began, in a file that git does not show."""
        git = self._tree.git
        if not git or not self._new:
            return []
        asked = separated(f"./{entry}" for entry in self._new)
        command = ("check-ignore", "--verbose", "-z", "--stdin")
        words = git.using(GIT_LITERAL_PATHSPECS="0").text(*command, stdin=asked, check=False).split("\0")
        hidden = [
            path.removeprefix("./").rstrip("/")
            for source, rule, path in zip(words[::4], words[2::4], words[3::4], strict=False)
            if self._is_new_and_private(source, rule, git.prefix)
        ]
        worktrees = other_worktrees(Store(git.root)) if hidden else []
        holding = {folder for worktree in worktrees for folder in upward(worktree.root)}
        return [path for path in hidden if os.path.normpath(f"{git.root}/{path}") not in holding]

    def _is_new_and_private(self, source: str, rule: str, prefix: str) -> bool:
        if not os.path.isabs(source) and os.path.basename(source) == ".gitignore":
            return source.removeprefix(prefix) in self._new  # it ignores itself
        return rule.strip() not in self._old_rules

    def _is_a_tools(self, folder: str) -> bool:
        name, real = os.path.basename(folder), f"{self._tree.root}/{folder}"
        if name in _SETTINGS_FOLDERS:
            return True
        if folder in self._shown_folders:
            return False
        if name.startswith(".") or name in _OUTPUT_FOLDERS or name.endswith(".egg-info"):
            return True
        is_worktree = os.path.isfile(f"{real}/.git")
        return is_worktree or any(os.path.exists(f"{real}/{marker}") for marker in _OUTPUT_MARKERS)

    @cached_property
    def _shown_folders(self) -> set[str]:
        innermost = {path.rpartition("/")[0] for path in self._tree.files}
        return {folder for path in innermost for folder in _folders(f"{path}/")}

    def _files_in(self, entry: str) -> Iterator[str]:
        if not entry.endswith("/"):
            yield entry
            return
        for parent, folders, names in os.walk(f"{self._tree.root}/{entry}"):
            folder = os.path.relpath(parent, self._tree.root).replace(os.sep, "/")
            folders[:] = [name for name in folders if not self._is_a_tools(f"{folder}/{name}")]
            yield from (f"{folder}/{name}" for name in names)


def _folders(path: str) -> list[str]:
    """Those that it lies in. A path that ends in a slash is one of its own."""
    return [path[:at] for at, character in enumerate(path) if character == "/"]
