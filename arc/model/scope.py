"""The scope rule: may this path be written? The hook asks before a write, and every gate asks after."""

import unicodedata
from collections.abc import Iterator, Sequence

from arc.model.lock_files import MANIFESTS
from arc.model.patterns import Patterns
from arc.model.plan import Plan
from arc.model.records import Phase, Rules

KEYWORDS = ("steps", "tests", "code", "docs")


def is_reserved(path: str) -> bool:
    return not {".arc", ".git"}.isdisjoint(path.casefold().split("/"))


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
        self._halves = {"tests", "code"} if "steps" in writes else {"tests", "code"}.intersection(writes)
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
