"""The scope rule: may this path be written? The hook asks before a write, and every gate asks after."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

from arc.rules.shapes import Phase, Plan, Rules, Step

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


MANIFESTS = {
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


def next_wave(steps: Sequence[Step], done: Collection[str]) -> list[Step]:
    """The steps whose needs are met and that share no file."""
    wave: list[Step] = []
    for step in steps:
        ready = step["id"] not in done and all(need in done for need in step["needs"])
        if ready and not any(overlap(step["files"], other["files"]) for other in wave):
            wave.append(step)
    return wave


def waves(steps: Sequence[Step]) -> list[list[Step]]:
    result: list[list[Step]] = []
    done: set[str] = set()
    while wave := next_wave(steps, done):
        result.append(wave)
        done.update(step["id"] for step in wave)
    return result


COMMENTS = "doc-comments"
"""The steps' files, in which `submit` then accepts no change but of comments."""
KEYWORDS = ("steps", "tests", "code", "docs", COMMENTS)


def is_reserved(path: str) -> bool:
    return not {".arc", ".git"}.isdisjoint(path.casefold().split("/"))


def is_prose(path: str) -> bool:
    return path.endswith((".md", ".rst", ".txt"))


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
        self._only_comments = COMMENTS in writes and "steps" not in writes
        self._halves = (
            {"tests", "code"}
            if self._only_comments or "steps" in writes
            else {"tests", "code"}.intersection(writes)
        )
        self._steps = step_patterns(plan) if self._halves else []
        self._others = [pattern for pattern in writes if pattern not in KEYWORDS]
        if plan and "docs" in writes:
            self._others += plan["docs"]
        self._in_steps, self._in_others = Patterns(self._steps), Patterns(self._others)
        self._is_test = Patterns(rules["test_files"] if rules and len(self._halves) == 1 else [])

    @classmethod
    def of(
        cls, phase: Phase, plan: Plan | None, rules: Rules | None, artifacts: Sequence[str] = ()
    ) -> "Scope":
        # The trailing /** keeps a folder named `docs` from being read as the keyword.
        always = [f"{p}/**" if p in KEYWORDS else p for p in rules["always_in_scope"]] if rules else []
        return cls([*phase["writes"], *always], plan, rules, artifacts)

    def allows(self, path: str) -> bool:
        path = unicodedata.normalize("NFC", path)
        if is_reserved(path):
            return path in self.artifacts
        return self._names(path) or self._brings_lock(path)

    def describe(self) -> list[str]:
        steps = self._steps
        if self._only_comments:
            return [*self._others, "comments in the steps' files"]
        if len(self._halves) == 1:
            suffix = " (tests only)" if "tests" in self._halves else " (not tests)"
            steps = [p + suffix if "*" in p else p for p in steps if "*" in p or self._names(p)]
        return [*steps, *self._others]

    def lock_files(self) -> Iterator[str]:
        """Those that no pattern names, and that may change because their manifest may."""
        for pattern in (*self._steps, *self._others):
            *folders, name = pattern.split("/")
            for lock in (lock for lock, manifests in MANIFESTS.items() if name in manifests):
                paths = ("/".join([*folders[:depth], lock]) for depth in range(len(folders) + 1))
                yield from (path for path in paths if not self._names(path) and self._brings_lock(path))

    def _names(self, path: str) -> bool:
        if self._in_others(path):
            return True
        if len(self._halves) == 1 and self._is_test(path) != ("tests" in self._halves):
            return False
        return self._in_steps(path)

    def _brings_lock(self, path: str) -> bool:
        folder, slash, name = path.rpartition("/")
        folder += slash
        for manifest in MANIFESTS.get(name, ()):
            # A workspace keeps one lock file, above its members' manifests.
            below = [p for p in self._steps if p.startswith(folder) and p.endswith("/" + manifest)]
            if any(self._names(candidate) for candidate in (folder + manifest, *below)):
                return True
        return False


def untouched(patterns: list[str], changed: list[str]) -> list[str]:
    exact = set(changed)
    return [p for p in dict.fromkeys(patterns) if p not in exact and not any(map(Patterns([p]), changed))]
