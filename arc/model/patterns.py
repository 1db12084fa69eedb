"""Path patterns. Only `*` and `**` are special, and a folder covers what is in it."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

_WILDCARDS = {"**/": "(?:.*/)?", "/**": "(?:/.*)?", "**": ".*", "*": "[^/]*"}


class Patterns:
    """Call it with a path. A plan may have a thousand patterns, so they are looked up by their folder."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._plain: set[str] = set()
        self._by_folder: dict[str, tuple[str, ...]] = {}
        for pattern in patterns:
            if "*" not in pattern.removesuffix("/**"):
                self._plain.add(pattern.removesuffix("/**"))
            else:
                folder = pattern[: pattern.rfind("/", 0, pattern.index("*")) + 1]
                self._by_folder[folder] = (*self._by_folder.get(folder, ()), pattern.removeprefix(folder))

    def __call__(self, path: str) -> bool:
        folder = ""
        for name in path.split("/"):
            if folder + name in self._plain:
                return True
            if folder in self._by_folder and _any_matches(self._by_folder[folder], path[len(folder) :]):
                return True
            folder += f"{name}/"
        return False


def _any_matches(patterns: tuple[str, ...], path: str) -> bool:
    """Compiling is the slow part, so a pattern is tried only if the path has its longest plain piece."""
    return any(_compiled(pattern)(path) for piece, pattern in _with_pieces(patterns) if piece in path)


@cache
def _with_pieces(patterns: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(max(pattern.split("*"), key=len).strip("/"), pattern) for pattern in patterns]


@cache
def _compiled(pattern: str) -> Callable[[str], object]:
    return re.compile(_regex(pattern), re.DOTALL).fullmatch


def _regex(pattern: str) -> str:
    tokens = re.split(r"((?<![^/])\*\*/|/\*\*$|\*\*+|\*)", pattern)
    return "".join(_WILDCARDS.get(t, ".*") if i % 2 else re.escape(t) for i, t in enumerate(tokens))


def overlap(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Those of our patterns that may name a file which one of theirs names. It errs towards yes."""
    heads = [(pattern.partition("*")[0], pattern) for pattern in theirs]
    found = []
    for pattern in ours:
        own = pattern.partition("*")[0]
        if any(_may_meet(pattern, other) for head, other in heads if head[: len(own)] == own[: len(head)]):
            found.append(pattern)
    return found


def _may_meet(a: str, b: str) -> bool:
    """Of two patterns that begin alike."""
    if "*" not in a or "*" not in b:
        literal, other = (a, b) if "*" not in a else (b, a)
        return Patterns([other])(literal) or other.startswith(literal + "/")
    shorter, longer = sorted((a.rpartition("*")[2], b.rpartition("*")[2]), key=len)
    return longer.endswith(shorter)
