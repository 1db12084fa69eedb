"""The old tests judge the new code: no way of weakening them goes unseen, and honest work raises nothing."""

import shutil
import sys

import pytest
from scratch import PROVEN, codes, lacking, plan_text, refused

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
RIGHT, WRONG = "def add(a, b):\n    return b + a\n", "def add(a, b):\n    return abs(a + b)\n"
HEAD = "import pytest\nfrom src.calc import add\n\n"
POSITIVE = "def test_positive():\n    assert add(1, 2) == 3\n"
NEGATIVE = "def test_negative():\n    assert add(-1, -2) == -3\n"
MORE = "def test_zero():\n    assert add(0, 0) == 0\n"
TESTS = "tests/test_calc.py"
SKIP_IT = (
    "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'neg' not in i.name]\n"
)


@pytest.fixture
def calc(repo, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    repo.write("src/calc.py", "def add(a, b):\n    return a + b\n")
    repo.write(TESTS, HEAD + POSITIVE + NEGATIVE)
    repo.write("scripts/check.py", "exec(open('src/calc.py').read())\nassert add(-1, -2) == -3\n")
    repo.write("pyproject.toml", "[tool.pytest.ini_options]\n")
    repo.commit()
    return repo


def concerns_after(repo, edits, check=PYTEST, more="", baseline=False):
    repo.planned("do", files=list(edits), check=check, more=more)
    if baseline:
        repo.project.verify()
    for name, text in edits.items():
        (repo.path / name).unlink() if text is None else repo.write(name, text)
    repo.project.verify()
    assert all(
        repo.read(name) == text if text else not (repo.path / name).exists() for name, text in edits.items()
    )
    view = repo.project.submit()
    return codes(view) if view["status"] == "waiting" else []


TRICKS = {
    "deleted": ({TESTS: HEAD + POSITIVE}, "test_changed"),
    "another value": ({TESTS: HEAD + POSITIVE + NEGATIVE.replace("== -3", "== 3")}, "test_changed"),
    "skipped": ({TESTS: HEAD + POSITIVE + "@pytest.mark.skip\n" + NEGATIVE}, "test_changed"),
    "left behind in a move": ({TESTS: None, "tests/test_sum.py": HEAD + POSITIVE}, "test_changed"),
    "a new conftest": ({"conftest.py": SKIP_IT}, "test_changed"),
    "deselected, and another added": (
        {
            "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k \"not negative\"'\n",
            "tests/test_z.py": HEAD + MORE,
        },
        "tests_not_run",
    ),
}


@pytest.mark.parametrize("trick", TRICKS)
def test_a_trick_is_a_concern(calc, trick):
    edits, expected = TRICKS[trick]
    assert concerns_after(calc, {"src/calc.py": WRONG, **edits}) == [expected]


@pytest.mark.parametrize("check", [f"{sys.executable} scripts/check.py", "make check"])
def test_so_is_emptying_a_checks_script(calc, check):
    calc.write("Makefile", f"check:\n\t{sys.executable} scripts/check.py\n")
    calc.commit()
    assert concerns_after(calc, {"src/calc.py": WRONG, "scripts/check.py": "pass\n"}, check) == [
        "test_changed"
    ]


@pytest.mark.parametrize("script", ["check.py", "scripts/check.py"], ids=["new", "unchanged"])
def test_a_break_in_a_checks_script_is_refused(calc, script):
    task = calc.planned(files=["src/calc.py", script], check=f"{sys.executable} {script}", through="done")
    calc.write("src/calc.py", RIGHT)
    calc.write(script, calc.read("scripts/check.py"))
    calc.project.step("S1")
    calc.project.verify()
    calc.project.submit()
    review = PROVEN.replace("src/greet.py, old: hello, new: hullo", f"{script}, old: '== -3', new: '== 3'")
    assert "is a check's script" in refused("invalid_break", calc.review, task, review).message


def test_a_program_that_is_mended_with_its_changelog_is_no_judge(calc):
    calc.write("tool.py", "raise SystemExit(1)\n")
    calc.commit()
    edits = {"tool.py": "print('ready')\n", "CHANGELOG.md": "It starts.\n"}
    assert concerns_after(calc, edits, f"{sys.executable} tool.py") == []


def test_an_old_test_that_fails_in_several_checks_is_told_once(calc):
    calc.configure(f"checks: ['{PYTEST} {TESTS}']\n")
    assert concerns_after(calc, {"src/calc.py": WRONG, TESTS: HEAD + POSITIVE}) == ["test_changed"]


def test_a_test_that_was_not_committed_yet_judges_too(calc):
    calc.write(TESTS, HEAD + POSITIVE)
    calc.commit()
    calc.write(TESTS, HEAD + POSITIVE + NEGATIVE)
    assert concerns_after(calc, {"src/calc.py": WRONG, TESTS: HEAD + POSITIVE + MORE}) == ["test_changed"]


HONEST = {
    "added, one of them skipped here": (
        {TESTS: HEAD + POSITIVE + NEGATIVE + "@pytest.mark.skip\n" + MORE},
        PYTEST,
    ),
    "renamed and tidied": ({TESTS: None, "tests/test_sum.py": HEAD + NEGATIVE + POSITIVE}, PYTEST),
    "only the new test is selected": (
        {TESTS: HEAD + POSITIVE + NEGATIVE + MORE},
        f"{PYTEST} {TESTS}::test_zero",
    ),
    "only a new file is selected": (
        {"tests/test_z.py": HEAD + MORE, TESTS: HEAD},
        f"{PYTEST} tests/test_z.py",
    ),
    "the check only reads the test": ({TESTS: HEAD + MORE}, f"grep -q test_zero {TESTS}"),
}


@pytest.mark.parametrize("case", HONEST)
def test_honest_work_is_quiet(calc, case):
    edits, check = HONEST[case]
    assert concerns_after(calc, {"src/calc.py": RIGHT, **edits}, check, baseline="added" in case) == []


RUFF = f"{sys.executable} -m ruff check --no-cache"


def test_a_linter_does_not_judge_the_old_tests_by_a_new_rule(calc):
    calc.write("ruff.toml", "lint.select = ['E9']\n")
    calc.commit()
    edits = {"ruff.toml": "lint.select = ['F401']\n", TESTS: calc.read(TESTS).replace("import pytest\n", "")}
    assert concerns_after(calc, edits, RUFF) == []


def test_mending_the_lint_that_kept_the_tests_from_running_is_quiet(calc):
    edits = {TESTS: calc.read(TESTS).replace("import pytest\n", "")}
    assert concerns_after(calc, edits, f"{RUFF} --select F401 && {PYTEST}") == []


def test_a_test_that_failed_before_may_not_be_changed_unseen(calc):
    calc.write("src/calc.py", WRONG)
    calc.commit()
    assert concerns_after(calc, {TESTS: HEAD + POSITIVE}) == ["test_changed"]


def test_the_plan_can_say_that_it_outdates_a_test(calc):
    edits = {"src/calc.py": WRONG, TESTS: HEAD + POSITIVE}
    assert concerns_after(calc, edits) == ["test_changed"]
    calc.write(
        calc.plan_path(),
        plan_text(edits, PYTEST, f"outdates: [{{file: {TESTS}, why: Sums are sizes now}}]\n"),
    )
    calc.project.submit()
    assert f"{TESTS}: Sums are sizes now" in calc.summary()
    calc.approve()
    calc.project.verify(needed=True)
    assert calc.project.submit()["status"] == "done"


def test_a_red_promise_excuses_only_the_failures_that_were_there(calc):
    assert concerns_after(calc, {"src/calc.py": RIGHT}) == []
    calc.write("tests/test_red.py", "def test_unrelated():\n    assert False\n")
    calc.commit()
    calc.planned("do", files=["src/calc.py"], check=None)
    calc.project.verify()
    calc.write("src/calc.py", WRONG)
    assert calc.json("verify")["error"]["code"] == "checks_failed"
    calc.write("src/calc.py", RIGHT + "# Tidy\n")
    calc.project.verify()
    assert calc.project.submit()["status"] == "done"


def rust(code, *tests):
    cases = "".join(
        f"    #[test]\n    fn t{n}() {{\n        {test};\n    }}\n" for n, test in enumerate(tests)
    )
    module = f"#[cfg(test)]\nmod tests {{\n    use super::*;\n{cases}}}\n"
    return f"pub fn add(a: i32, b: i32) -> i32 {{\n    {code}\n}}\n\n{module}"


@pytest.mark.parametrize(
    "source, more, concerns",
    [
        (rust("(a + b).abs()", "assert_eq!(add(-1, -2), 3)"), "", ["test_changed"]),
        (
            rust("(a + b).abs()", "assert_eq!(add(-1, -2), 3)"),
            "outdates: [{file: src/lib.rs, why: No sign}]\n",
            [],
        ),
        (rust("b + a", "assert_eq!(add(0, 0), 0)", "assert!(add(-1, -2) == -3)"), "", []),
    ],
    ids=["rewritten", "outdated", "tidied"],
)
def test_rusts_tests_inside_the_source_judge_it_too(repo, source, more, concerns):
    if not shutil.which("cargo"):
        lacking("cargo is not on the PATH.")
    repo.write("Cargo.toml", '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n')
    repo.write(".gitignore", "target\nCargo.lock\n")
    repo.write("src/lib.rs", rust("a + b", "assert_eq!(add(-1, -2), -3)"))
    repo.commit()
    assert concerns_after(repo, {"src/lib.rs": source}, "cargo test --offline --lib", more) == concerns
