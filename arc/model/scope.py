"""The scope rule: may this path be written? The hook asks before a write, and every gate asks after."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from arc.model.plan import Plan
from arc.model.records import Phase, Rules

KEYWORDS = ("steps", "tests", "code", "docs")

_MANIFESTS = {
    "uv.lock": ("pyproject.toml",),
    "poetry.lock": ("pyproject.toml",),
    "pdm.lock": ("pyproject.toml",),
    "pylock.toml": ("pyproject.toml",),
    "Pipfile.lock": ("Pipfile",),
    "package-lock.json": ("package.json",),
    "npm-shrinkwrap.json": ("package.json",),
    "yarn.lock": ("package.json",),
    "pnpm-lock.yaml": ("package.json",),
    "bun.lock": ("package.json",),
    "bun.lockb": ("package.json",),
    "deno.lock": ("deno.json", "deno.jsonc"),
    "Cargo.lock": ("Cargo.toml",),
    "go.sum": ("go.mod",),
    "Gemfile.lock": ("Gemfile",),
    "composer.lock": ("composer.json",),
    "mix.lock": ("mix.exs",),
    "pubspec.lock": ("pubspec.yaml",),
    "Package.resolved": ("Package.swift",),
    "Podfile.lock": ("Podfile",),
    "gradle.lockfile": ("build.gradle", "build.gradle.kts"),
    "flake.lock": ("flake.nix",),
}
_WILDCARDS = {"**/": "(?:.*/)?", "/**": "(?:/.*)?", "**": ".*", "*": "[^/]*"}


def is_reserved(path: str) -> bool:
    return not {".arc", ".git"}.isdisjoint(path.casefold().split("/"))


def matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(_regex, patterns)) or "(?!)", re.DOTALL).fullmatch


def _regex(pattern: str) -> str:
    if "*" not in pattern:
        pattern += "/**"  # it may name a folder
    tokens = re.split(r"((?<![^/])\*\*/|/\*\*$|\*\*+|\*)", pattern)
    return "".join(_WILDCARDS.get(t, ".*") if i % 2 else re.escape(t) for i, t in enumerate(tokens))


def overlap(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Those of our patterns that may name a file which one of theirs names. It errs towards yes."""
    return [a for a in ours if any(_may_meet(a, b) for b in theirs)]


def _may_meet(a: str, b: str) -> bool:
    if "*" not in a or "*" not in b:
        literal, other = (a, b) if "*" not in a else (b, a)
        return bool(matcher([other])(literal)) or other.startswith(literal + "/")
    heads = sorted((a.split("*")[0], b.split("*")[0]), key=len)
    tails = sorted((a.split("*")[-1], b.split("*")[-1]), key=len)
    return heads[1].startswith(heads[0]) and tails[1].endswith(tails[0])


def step_patterns(plan: Plan | None) -> list[str]:
    return list(dict.fromkeys(file for step in plan["steps"] for file in step["files"])) if plan else []


class Scope:
    """What `writes` allows under a plan, and the artifacts beside it."""

    def __init__(
        self,
        writes: Sequence[str] = (),
        plan: Plan | None = None,
        rules: Rules | None = None,
        artifacts: Sequence[str] = (),
    ) -> None:
        self.artifacts = list(artifacts)
        self._steps = step_patterns(plan)
        self._test_files = rules["test_files"] if rules else []
        self._halves = {"tests", "code"} if "steps" in writes else {"tests", "code"}.intersection(writes)
        self._others = [pattern for pattern in writes if pattern not in KEYWORDS]
        if plan and "docs" in writes:
            self._others += plan["docs"]

    @classmethod
    def of(
        cls, phase: Phase, plan: Plan | None, rules: Rules | None, artifacts: Sequence[str] = ()
    ) -> "Scope":
        scope = cls(phase["writes"], plan, rules, artifacts)
        scope._others += rules["always_in_scope"] if rules else []
        return scope

    def allows(self, path: str) -> bool:
        path = unicodedata.normalize("NFC", path)
        if is_reserved(path):
            return path in self.artifacts
        return self._names(path) or self._brings_lock(path)

    def describe(self) -> list[str]:
        if len(self._halves) == 1:
            suffix = " (tests only)" if "tests" in self._halves else " (not tests)"
            steps = [p + suffix if "*" in p else p for p in self._steps if "*" in p or self._names(p)]
        else:
            steps = self._steps if self._halves else []
        return [*steps, *self._others]

    def _names(self, path: str) -> bool:
        if self._halves and matcher(self._steps)(path):
            if len(self._halves) == 2:
                return True
            if ("tests" if matcher(self._test_files)(path) else "code") in self._halves:
                return True
        return bool(self._others and matcher(self._others)(path))

    def _brings_lock(self, path: str) -> bool:
        folder, slash, name = path.rpartition("/")
        folder += slash
        for manifest in _MANIFESTS.get(name, ()):
            # A workspace keeps one lock file, above its members' manifests.
            below = [p for p in self._steps if p.startswith(folder) and p.endswith("/" + manifest)]
            if any(self._names(candidate) for candidate in (folder + manifest, *below)):
                return True
        return False
