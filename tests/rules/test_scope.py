"""May this path be written?"""

import pytest
from histories import plan

from arc.rules.scope import Patterns, Scope, overlap
from arc.rules.shapes import DEFAULTS, rules_of


@pytest.mark.parametrize(
    "pattern, inside, outside",
    [
        ("src/a.py", ["src/a.py"], ["src/a.pyc", "x/src/a.py", "src"]),
        ("src", ["src", "src/a/b.py"], ["src2/a.py"]),
        ("src/**", ["src/a/b.py"], ["srcs/a.py"]),
        ("src/*.py", ["src/a.py"], ["src/a/b.py", "a.py"]),
        ("src/a*/**", ["src/ab/c/d"], ["src/b/a"]),
        ("**/x/*.py", ["x/a.py", "a/b/x/c.py"], ["ax/a.py"]),
        ("**", ["a", "a/b\nc"], []),
        ("app/[id]/(a)?.ts", ["app/[id]/(a)?.ts"], ["app/i/a.ts"]),
    ],
)
def test_patterns(pattern, inside, outside):
    covers = Patterns([pattern, "other/*.c"])
    assert [path for path in (*inside, *outside) if covers(path)] == inside


@pytest.mark.parametrize(
    "a, b, meet",
    [
        ("a", "a/b", True),
        ("a", "ab", False),
        ("a/*.py", "a/b.py", True),
        ("a/*.py", "a/*.c", False),
        ("**", "x/*", True),
    ],
)
def test_overlap(a, b, meet):
    assert bool(overlap([a], [b])) == bool(overlap([b], [a])) == meet


@pytest.mark.parametrize(
    "writes, allowed",
    [
        (["steps"], ["a.py", "tests/t.py", "web/package.json", "package-lock.json"]),
        (["tests"], ["tests/t.py"]),
        (["code"], ["a.py", "web/package.json", "package-lock.json"]),
        (["docs"], ["README.md"]),
        ([], []),
    ],
)
def test_what_a_phase_writes(writes, allowed):
    scope = Scope(writes, plan(["a.py", "tests/**", "web/package.json"]), rules_of(DEFAULTS))
    paths = [
        "a.py",
        "tests/t.py",
        "web/package.json",
        "package-lock.json",
        "uv.lock",
        "README.md",
        "tests/.git/x",
    ]
    assert list(filter(scope.allows, paths)) == allowed
    assert ("package-lock.json" in scope.lock_files()) == ("package-lock.json" in allowed)
