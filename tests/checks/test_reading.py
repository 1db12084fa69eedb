"""Reads what real runners printed for one tiny project.

A sample is `$ COMMAND`, the output and `exit N`. The project has the tests `empty` and `adds`; in `fail`, `adds`
gets 38 for 42; in `skip`, it is skipped, with a todo or an expected failure beside it where the runner has those.
In `crash`, the code uses an undefined name. In `retry`, `adds` passes at the second try.
A workspace has two such projects.
"""

import re
from pathlib import Path

import pytest

from arc.checks import running
from arc.checks.output import RUNNERS, excerpt

SAMPLES = Path(__file__).parent / "samples"
NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in SAMPLES.glob("*/*.txt"))

USUAL_COUNTS = {"pass": (2, 0, 0), "fail": (1, 1, 0), "skip": (1, 0, 1), "none": (0, 0, 0), "no": (0, 0, 0)}
OTHER_COUNTS = {
    **dict.fromkeys(["pytest/skip", "pytest/skip-quiet", "unittest/skip", "node/skip"], (1, 0, 2)),
    **dict.fromkeys(["jest/skip", "vitest/skip", "mocha/skip"], (1, 0, 2)),
    "ava/fail": (0, 1, 0),  # it gives no count of passes once a test has failed
    "bun/skip": (1, 0, 2),
    "bun/pass-selected": (1, 0, 0),
    "workspace/skip-pnpm": (3, 0, 1),
    **dict.fromkeys(["workspace/fail-pnpm", "workspace/fail-turbo"], (3, 1, 0)),
    "ava/skip": (1, 0, 3),
    "pytest/fixture": (0, 1, 0),
    "pytest/many": (0, 24, 0),
    **dict.fromkeys(["go/pass", "go/fail", "go/skip", "gradle/pass", "gradle/skip", "maven/none-skipped"]),
}


def kind(name):
    return name.partition("/")[2].partition("-")[0]


def sample(name):
    command, *output, ending = (SAMPLES / f"{name}.txt").read_text("utf-8").removesuffix("\n").split("\n")
    return command.removeprefix("$ "), "\n".join(output), int(ending.removeprefix("exit "))


def read(command, output, exit_code):
    result = {"ids": [], "command": command, "exit": exit_code, "seconds": 0, "output": ""}
    return running.with_output(result, output, "/shop")


def counts(result):
    return tuple(result["counts"].values()) if "counts" in result else None


def test_every_runner_has_samples():
    for runner in RUNNERS:
        folder = runner.partition(":")[0]
        assert {f"{folder}/{case}" for case in ("pass", "fail", "skip", "none", "syntax")} <= set(NAMES)


@pytest.mark.parametrize(
    "name", [name for name in NAMES if kind(name) in USUAL_COUNTS or name in OTHER_COUNTS]
)
def test_counts(name):
    result = read(*sample(name))
    assert counts(result) == OTHER_COUNTS.get(name, USUAL_COUNTS.get(kind(name)))
    assert ("last_line" in result) != ("counts" in result)


@pytest.mark.parametrize("name", NAMES)
def test_did_not_load(name):
    result = read(*sample(name))
    on_its_merits = (
        "fail" in name or "crash" in name or name in ("pytest/fixture", "pytest/many", "bare/node-json")
    )
    assert result.get("did_not_load", False) == (result["exit"] != 0 and not on_its_merits)


@pytest.mark.parametrize("name", [name for name in NAMES if kind(name) == "fail"])
def test_an_excerpt_says_which_test_failed_and_why(name):
    command, output, exit_code = sample(name)
    chatter = "the server is listening\n" * 200
    stored = read(command, f"{chatter}{output}\n{chatter}", exit_code)["output"]
    for text in (stored, excerpt(stored, 400)):
        assert "adds" in text.lower()
        # Gradle prints only the error's class, unless the build asks for more.
        assert all(word in text for word in (["AssertionError"] if "gradle" in name else ["38", "42"])), text


@pytest.mark.parametrize("name", [name for name in NAMES if kind(name) == "syntax"])
def test_an_excerpt_says_why_the_code_did_not_load(name):
    command, output, exit_code = sample(name)
    text = read(command, output + "\nthe server has stopped" * 200, exit_code)["output"]
    assert any(
        word in text
        for word in ("SyntaxError", "Unexpected ;", "invalid JS", "cannot find", "undefined: c", "CS0103")
    )


@pytest.mark.parametrize("name", NAMES)
def test_crashes_and_retries(name):
    result = read(*sample(name))
    assert result.get("crashed", False) == (kind(name) == "crash")
    assert result.get("retried", 0) == (kind(name) == "retry")


def test_a_crash_beside_a_failed_assertion_is_not_only_a_crash():
    assert "crashed" not in read("make -k", sample("jest/crash")[1] + sample("pytest/fail")[1], 2)


@pytest.mark.parametrize("name", [name for name in NAMES if kind(name) == "fail"])
def test_a_reported_failure_fails_a_check_that_ends_with_0_and_is_known_by_its_name(name):
    command, output, _ = sample(name)
    result = read(command, output, 0)
    assert result["exit"] == 1 and result["output"].startswith("It ended with 0")
    later = re.sub(r"(?<=[.:])\d+", "77", output)  # other times and line numbers
    other = output.replace("adds", "sums").replace("Adds", "Sums")
    assert len(result["failed"]) == 1
    assert read(command, other, 1)["failed"] != result["failed"] == read(command, later, 1)["failed"]


@pytest.mark.parametrize("name", [name for name in NAMES if sample(name)[2] == 0])
def test_a_pass_stays_a_pass(name):
    assert read(*sample(name))["exit"] == 0


@pytest.mark.parametrize("runner", ["pytest", "jest", "vitest", "go", "bun"])
def test_tests_that_do_not_load_fail_a_check_that_ends_with_0(runner):
    assert read(*sample(f"{runner}/syntax")[:2], 0)["exit"] == 1


def test_a_part_of_the_failing_tests_names_is_not_given():
    command, output, exit_code = sample("pytest/many")
    assert len(read(command, output, exit_code)["failed"]) == 24
    assert "failed" not in read(command, "\n".join(output.split("\n")[-9:]), exit_code)


def test_many_failures_are_not_cut_to_bare_names():
    text = excerpt(read(*sample("pytest/many"))["output"], 600)
    assert "cart[1] _" in text and "assert 39 == (40 + 1)" in text and "24 failed" in text
    assert text.count("test_adds") == text.count("assert ") > 1


@pytest.mark.parametrize("size", [0, 1, 5, 80, 300])
def test_an_excerpt_keeps_to_its_size(size):
    for output in (sample("vitest/fail")[1], sample("ava/fail")[1], "한" * 5000):
        assert len(excerpt(output, size).encode()) <= size


def test_a_very_long_line_keeps_both_ends():
    text = read("sh a.sh", f"the start {'x' * 100_000} the end", 1)["output"]
    assert text.startswith("the start") and text.endswith("the end")


def test_summaries_add_up():
    output = "\n".join(sample(name)[1] for name in ("pytest/pass", "pytest/skip", "jest/fail", "cargo/none"))
    assert counts(read("make test", output, 1)) == (4, 1, 2)


def test_tests_that_ran_uncounted_are_not_taken_for_none():
    assert counts(read("make test", sample("go/none")[1] + sample("go/pass")[1], 0)) is None


@pytest.mark.parametrize("failed", ["pytest/fail", "go/fail", "bare/python-fail"])
def test_a_real_failure_beside_a_load_error_counts(failed):
    assert "did_not_load" not in read("make -k test", sample("go/syntax")[1] + sample(failed)[1], 2)


def test_a_linter_that_fails_after_the_tests_is_no_load_error():
    assert "did_not_load" not in read("make", sample("pytest/pass")[1] + "a.py:1: error: bad type", 1)


def test_an_unknown_runner_gives_its_last_line(tmp_path):
    result = running.run(
        r'printf "first\n10%%\r\033[32mall fine in $PWD/src\033[0m\r\n\n"', [], str(tmp_path), 60
    )
    assert (result["last_line"], result["output"]) == ("all fine in src", "")


@pytest.mark.parametrize("command", ["no-such-runner", "if true; fi", "echo 'open", "./no-such-script.sh"])
def test_a_check_that_the_shell_cannot_run_did_not_load(tmp_path, command):
    assert running.run(command, [], str(tmp_path), 60)["did_not_load"]
