"""A check runs as it is written. The shapes that bash misjudges are refused, with a line that it judges rightly."""

import subprocess
import sys

import pytest

from arc.checks import lint, running

# It fails, as programs do, if its reader leaves early.
WRITER = f"'{sys.executable}' -c 'for n in range(50000): print(n)'"

# In each, OK stands for `true` and then for `false`, BAD for the opposite, and the check must pass and then fail.
SOUND = [
    "cd . && OK",
    "OK | tail -5",
    "echo OK | grep -q true",
    "OK\ntrue",
    "true\r\nOK\r\n",
    "cd . &&\n  OK &&\n  true # a && b\n",
    "true; ! BAD",
    "! BAD && true",
    "! BAD || exit 1\ntrue",
    "OK && true || { echo no; exit 1; }\ntrue",
    "BAD && exit 1\ntrue",
    "BAD && false; true",
    "here=$(cd . && pwd)/$(echo a); OK",
    "out=$(OK; echo $?); test $out = 0",
    "BAD && { echo found; exit 1; }; true",
    "(cd . && OK)\n(! BAD)\ntrue",
    "f() { true && OK; }; f; true",
    "if true && ! BAD; then true; else false; fi; true",
    "if true; then\n  ! BAD\nelse\n  true && true\nfi",
    "for n in 1 2; do OK && break; done; OK",
    "for n in 1 2; do OK; echo $n; done",
    "for n in 1 2; do OK || exit 1; done && echo fine",
    "while read f; do head $f -n 1 | grep OK; done < list",
    "case a in a|b) true && OK;; *) ! true;; esac",
    "[[ ! -f a && OK == true ]]; true",
    "(( 1 && ! 0 )); OK",
    'test "$(echo OK)" = true',
    'test -z "$(grep absent a.txt)"; OK',
    'out=$(OK); echo "$out" | grep -q ""',
    "export HERE=$(pwd); OK",
    "cat <<EOF >b.txt\n! a | grep -q b\nc && d\nEOF\nOK",
    "sh -c 'BAD; test $? = 1 && true; exit $?'; true",
    "OK; test $? -eq 0",
    'OK; echo "exit $?"',
    "set +e; BAD; test $? = 1",
    "status=0; BAD || status=$?; test $status = 1",
    "(echo OK; exit 2 || true) | cat >b.txt || true; grep -q true b.txt",
    "(ls OK 2>&1 || true) | grep -q true",
    "ls a.txt --quiet 2>&1 | cat >b.txt || true; cat b.txt | grep -- --quiet; OK",
    "sleep 9 &\nOK",
    "seq 3 | grep 2 >/dev/null; OK",
    'test -z "$ARC_CHECK" && OK',
]
PASS_WRONGLY = [
    "grep -q case a.txt\n! BAD\ntest -f a.txt",
    "OK && true\ntrue",
    "cd . && ! BAD; true",
    "{ ! BAD; }; true",
    "(! BAD; true)",
    "if true; then OK && true; fi; true",
    "for c in BAD false; do ! $c; done",
    "for c in OK true; do $c && echo fine; done",
    "for c in OK true; do $c; done && echo fine",
    "(OK; true) || exit 1",
    'OK && echo fine; echo "exit $?"',
    "cat <<EOF >b.txt && OK && true\ntext\nEOF\ntrue",
    "! (echo BAD; exit 1) | grep true",
    f"! (echo BAD; {WRITER}) | grep -q true",
    "if (echo BAD; exit 1) | grep true; then exit 1; fi",
    "(echo BAD; exit 1) | cat | grep true && exit 1; true",
    'test -z "$(OK)"',
    '[[ -z "$(OK)" ]]; true',
    'echo "$(OK)"',
    "out=$(OK; echo over)",
]
FAIL_WRONGLY = [
    f"(echo OK; {WRITER}) | grep -q true",
    f"(echo OK; {WRITER}) | grep -iqE true && true",
    f"(echo OK; {WRITER}) | grep -m1 true",
    f"(echo OK; {WRITER}) | head -n 3 | grep true",
    f"first=$({WRITER} | head -1); OK",
    "yes | OK",
    "yes OK | head -1 | grep true",
    "cat /dev/zero | tr -c a a | head -c 8; OK",
    "BAD; test $? = 1",
    '(BAD)\nstatus=$?\n[ "$status" = 1 ]',
    "BAD; if [ $? = 1 ]; then true; else false; fi",
]


def on_right_and_wrong_work(command):
    return [
        command.replace("OK", ok).replace("BAD", bad) for ok, bad in (("true", "false"), ("false", "true"))
    ]


@pytest.fixture
def passes(tmp_path):
    (tmp_path / "a.txt").write_text("true case\n")
    (tmp_path / "list").write_text("a.txt\na.txt\n")
    return lambda command: [
        running.run(check, [], str(tmp_path), 60)["exit"] == 0 for check in on_right_and_wrong_work(command)
    ]


@pytest.mark.parametrize("command", SOUND)
def test_an_ordinary_check_is_accepted_and_judged_rightly(passes, command):
    assert lint.misjudged(command) is None
    assert passes(command) == [True, False]


@pytest.mark.parametrize("command", PASS_WRONGLY + FAIL_WRONGLY, ids=lambda c: c.replace(WRITER, "writer"))
def test_a_misjudged_check_gets_a_line_that_is_judged_rightly(passes, tmp_path, command):
    right, wrong = on_right_and_wrong_work(command)
    misjudged = wrong if command in PASS_WRONGLY else right
    in_bash = subprocess.run(["bash", "-eo", "pipefail", "-c", misjudged], cwd=tmp_path, capture_output=True)
    assert (in_bash.returncode == 0) == (command in PASS_WRONGLY)
    stored = running.run(misjudged, [], str(tmp_path), 60)
    assert stored["exit"] and "Write:\n" in stored["output"]

    corrected = lint.misjudged(command).partition("Write:\n")[2]
    assert lint.misjudged(corrected) is None
    assert passes(corrected) == [True, False], corrected


def test_a_loop_fails_at_the_file_that_is_wrong(tmp_path):
    for name, text in {"a": "G=1\n", "b": "H=1\n", "list": "a\nb\n"}.items():
        (tmp_path / name).write_text(text)
    assert running.run('while read f; do head "$f" -n 1 | grep G=; done < list', [], str(tmp_path), 60)[
        "exit"
    ]


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("cd /home/me/shop && pytest", "Write:\ncd . && pytest"),
        ("~/shop/.venv/bin/pytest", "Write:\n./.venv/bin/pytest"),
        ("cd web && sh '/home/me/shop/run.sh'", "give its paths from there."),
        ("pytest /home/me/shop-data /mnt/home/me/shop", None),
    ],
)
def test_a_check_may_not_name_this_checkout(monkeypatch, command, advice):
    monkeypatch.setenv("HOME", "/home/me")
    said = lint.misjudged(command, "/home/me/shop")
    assert said.endswith(advice) if advice else said is None
