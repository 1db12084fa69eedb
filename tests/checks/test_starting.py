"""A check that cannot start is pointed out, and no other."""

import pytest

from arc.checks import lint


@pytest.fixture
def why_not(tmp_path):
    for name in ("run.sh", "plain.sh", ".venv/bin/pytest", "node_modules/.bin/runner", "a b.sh"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("#!/bin/sh\ntouch ran\n")
        (tmp_path / name).chmod(0o644 if name == "plain.sh" else 0o755)
    yield lambda command, planned=("tests/new.sh",): lint.why_not(
        command, str(tmp_path), planned.__contains__
    )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("touch ran; echo 'open", "cannot read it: unexpected EOF"),
        ("touch ran\nif true; fi", "syntax error near"),
        ("absent -q", "`absent` is not on the PATH"),
        ("Run the tests by hand", "`Run` is not on the PATH"),
        ("./absent.sh", "./absent.sh does not exist"),
        ("sh 'tests/old one.sh'", "tests/old one.sh does not exist"),
        ("pytest tests/test_a.py::test_b", "tests/test_a.py does not exist"),
        ("echo \0", "NUL"),
    ],
)
def test_a_check_that_cannot_start(why_not, command, cause):
    assert cause in why_not(command)


@pytest.mark.parametrize(
    "command",
    [
        "./run.sh",
        "'./a b.sh'",
        "sh plain.sh\r\n",
        "runner && pytest",
        "sh ./tests/new.sh",
        "tests/new.sh",
        "source run.sh && absent",
        "cd web && ./absent.sh",
        "$RUNNER test",
        "RUNNER=$(./run.sh) absent",
        "PATH=tools absent",
        "export PATH=tools; absent",
        "absent() { true; }; absent",
        "function absent { true; }; absent",
        "absent || true",
        "! absent",
        "absent; test $? = 127",
        "if absent; then true; fi",
        "(cd web; absent)",
        "[[ -f a ]] && [ -f b ]",
        "time ./run.sh",
        "./run.sh && ./made-by-it",
        "echo true > made.sh; sh made.sh",
        "./build/tests",
        "sh -c absent.sh",
        "sh tests/*.sh",
        "~/bin/absent",
        "sh <<EOF\nabsent\nEOF",
        "case a in a) true;; esac",
        "shopt -s extglob\nls !(a)",
        "# only a comment",
    ],
)
def test_no_false_alarm(why_not, command):
    assert why_not(command) is None


def test_a_plan_that_changes_a_manifest_may_install_the_program(why_not):
    assert why_not("absent", planned=["package.json"]) is None
