"""The old tests judge the new code.

A file judges the work if it is a test, a test's data or fixture, or a script that a check runs. If the work changed
one, the checks also run with those files as they were before it. Rust keeps tests in the source file, so there only
the module of tests is put back.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from threading import Event

from arc.changes.work import Work
from arc.checks import breaks
from arc.rules import digest, limits
from arc.rules.errors import ArcError
from arc.rules.evidence import approved_checks, is_outdated
from arc.rules.scope import Patterns, is_prose, is_reserved
from arc.rules.task import Task
from arc.store import Store, start_path

# What a check's command leads to, and what says which tests a runner takes.
_RECIPES = ("Makefile", "package.json", "justfile", "tox.ini")
_RUNNER_SETTINGS = re.compile(
    r"pyproject\.toml|setup\.cfg|\.?pytest\.(ini|toml)|Cargo\.toml|pom\.xml|build\.gradle.*|bunfig\.toml|Rakefile"
    r"|\.rspec|\.mocharc.*|(jest|vite|vitest|ava)\.(config|workspace)\..*|.*\.csproj|" + "|".join(_RECIPES)
)
_RUNS = r"""(?:(?:^|[;&(:@])[\s"']*(?:\./)?|\b(?:python[\d.]*|node|tsx|ruby|perl|php|(?:ba|z)?sh)(?: -\S+)* (?:\./)?)"""
_CHECKING = re.compile(r"(?i)(?<![a-z])(check|test|verify|smoke|lint|ci)s?(?![a-z])")
# These run no test, so what they say of an old one is not about the code.
_ONLY_READS = re.compile(
    r"[! ]*(grep|rg|test|\[) [^|;&\n$]*|(npx |pnpm (exec )?|(uv|poetry) run |\S*python[\d.]* -m |\S*/bin/)?"
    r"(ruff|black|flake8|isort|pylint|prettier|eslint|biome|rubocop|cargo fmt|golangci-lint)( [^|;&\n$]*)?"
)
_RUST_TESTS = re.compile(rb"(?ms)^#\[cfg\(test\)\]\s+(?:pub\S* )?mod \w+(?:;| \{\s*$.*?^\})")
_LINTS = re.compile(r"(make|just|npm|pnpm|yarn|bun)( run)? lint")


class Judges:
    def __init__(self, store: Store, task: Task, work: Work) -> None:
        self._store, self._task, self._work = store, task, work
        self._is_test = Patterns(task.rules["test_files"] if task.rules else [])
        self._commands = [check.command for check in approved_checks(task) if not check.is_formatter]
        self.work = self._originals()
        """Each file that the work changed, with its content before. None for a new file."""
        scripts = self.scripts_among(path for path, old in self.work.items() if old)
        self._spliced = dict(self._with_old_modules())
        judging, outdated = [*filter(self._is_test, self.work), *scripts, *self._spliced], is_outdated(task)
        # A new test that a check names must stay, or the check would not start.
        self.changed = {
            path: self.work[path]
            for path in judging
            if not outdated(path)
            and (self.work[path] or not any(path in command for command in self._commands))
        }

    @property
    def may_hide_tests(self) -> bool:
        """Then only a baseline tells whether all the old tests still run."""
        return bool(self.changed) or any(
            _RUNNER_SETTINGS.fullmatch(posixpath.basename(path)) for path in self.work
        )

    @property
    def beside(self) -> str:
        """Names the tests as they would be without the work. A pull or another task can change them."""
        files = {**self._work.tree.files, **self.work}
        return digest.of_data({path: old for path, old in files.items() if old and self._is_test(path)})[:32]

    def bear_on(self, command: str) -> bool:
        """Not on a check that only reads a file, or that names none but new tests."""
        named = [path for path in self.work if path in command and self._is_test(path)]
        words = [word.strip("\"'").partition("::")[0].rstrip("/") for word in command.split()]
        names_old = any(
            self._is_test(word) and self.work.get(word.removeprefix("./"), "old") for word in words
        )
        only_new = bool(named) and not names_old and not any(map(self.work.get, named))
        only_lints = _LINTS.fullmatch(command) and all(map(self._is_test, self.changed))
        return bool(self.changed) and not (only_new or only_lints or _ONLY_READS.fullmatch(command))

    @contextmanager
    def put_back(self, cancelled: Event | None, *, all_work: bool = False) -> Iterator[None]:
        """Raises ValueError if a file's old content is not to be had, or cannot be put in place."""
        files = self.work if all_work else self.changed
        texts = self._work.tree.read_all(files.items())
        if lost := [
            path for path, old in files.items() if old and (old not in texts or not old.startswith("100"))
        ]:
            raise ValueError(f"{lost[0]} is a link, is too large, or its old version is not here.")
        contents = {path: texts[old] if old else None for path, old in files.items()}
        if not all_work:
            contents |= {path: text for path, text in self._spliced.items() if path in files}
        executable = [path for path, old in files.items() if old and old.startswith("100755")]
        with breaks.in_place(self._store, contents, cancelled, executable=executable):
            yield

    def _with_old_modules(self) -> Iterator[tuple[str, bytes]]:
        """Each Rust source whose tests changed, as it is now but with the tests that it had."""
        tree = self._work.tree
        paths = [p for p, old in self.work.items() if old and p.endswith(".rs") and not self._is_test(p)]
        texts = tree.read_all((path, side.get(path)) for path in paths for side in (self.work, tree.files))
        for path in paths:
            old, new = (texts.get(side.get(path) or "", b"") for side in (self.work, tree.files))
            modules = _RUST_TESTS.findall(old)
            if new and modules and modules != _RUST_TESTS.findall(new):
                yield path, b"\n".join([_RUST_TESTS.sub(b"", new), *modules, b""])

    def _originals(self) -> dict[str, str | None]:
        """What was uncommitted when the task began is old too."""
        work, task = self._work, self._task
        found = {path: change["before"] for path, change in work.changes.files.items()}
        dirty = self._store.read_own(start_path(task.id)).get("dirty", {}) if task.base is None else {}
        for path in [*found, *filter(task.scope.allows, work.changes.lost)]:
            if path in dirty and dirty[path]["before"] == found.get(path, dirty[path]["before"]):
                found[path] = dirty[path]["after"]
        return {p: old for p, old in found.items() if old != work.tree.files.get(p) and not is_reserved(p)}

    def scripts_among(self, paths: Iterable[str]) -> list[str]:
        """A script with arguments, or whose output is piped on, is the program under test unless its name says not.

        If no other code changed, the script is the work itself.
        """
        code = [path for path in self.work if not self._is_test(path)]
        commands, recipes = "\n".join(self._commands), ""
        for name in _RECIPES:
            with suppress(ArcError):
                recipes += self._store.read_text(name, limits.ARTIFACT_BYTES) or ""

        def is_run(path: str) -> bool:
            others, runs = set(code) - {path}, f"(?m){_RUNS}{re.escape(path)}"
            if _CHECKING.search(posixpath.basename(path)):
                return bool(others and re.search(rf"{runs}(?![\w./])", f"{commands}\n{recipes}"))
            return not all(map(is_prose, others)) and bool(re.search(rf"""{runs}["']? *($|;|&&)""", commands))

        return [path for path in paths if (path in commands or path in recipes) and is_run(path)]
