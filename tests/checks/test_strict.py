"""Which checks pass in the shell that they get."""

import sys

import pytest

from arc.checks import running

# It fails, as programs do, if its reader leaves early.
WRITER = f"'{sys.executable}' -c 'for n in range(50000): print(n)'"

PASSING = [
    f"{WRITER} | grep -q 1",
    f"{WRITER} | head -1",
    f"{WRITER} | head -n 3 | grep -x 2 && true",
    f"first=$({WRITER} | head -1); test $first = 0",
    f"{WRITER} | grep -m1 1",
    "cat /dev/zero | head -c 8 >zeros; true",
    'name="$(cat </dev/zero | head -c 8 | tr -c a a)"; test $name = aaaaaaaa',
    "yes | head -1",
    "yes | read answer",
    "(echo usage; exit 2) | grep -q usage",
    "ls missing 2>&1 | grep -iq MISSING && true",
    "ls missing 2>&1 |\n  grep missing > /dev/null",
    "(cd . && ls missing 2>&1 | grep -q missing)",
    "(ls missing 2>&1 | grep -q missing)",
    "for n in 1 2; do ls missing 2>&1 | grep -q missing; done",
    "if ls missing 2>&1 | grep -q missing; then true; else false; fi",
    "for n in 1 2; do echo $n; done | grep -q 2",
    "{ echo a; echo b; } | grep -q b",
    "grep absent a.txt | wc -l | grep -q 0",
    "! grep absent a.txt\ntrue",
    "! cat a.txt | grep absent # it's fine | grep -q",
    "! { false; }",
    "! (false)",
    "(! false)",
    "ls missing; test $? -ne 0",
    '(exit 2)\nstatus=$?\n[ "$status" = 2 ]',
    "false; if [ $? = 1 ]; then true; else false; fi",
    "if true; then\n  test $? = 0\nfi",
    "f()\n{ test $? = 0; }\nfunction g\n{ test $? = 0; }; f; g",
    "false || true",
    "[[ ! -f a && ! -f b ]]",
    "(( 1 || ! 1 ))",
    'test "$(echo "a | grep -q b")" = \'a | grep -q b\'',
    "cat <<EOF >b.txt\n! a | grep -q b\nEOF\ntest $(wc -w <b.txt) = 6",
    "case a in a|b) true;; *) false;; esac",
    "n=$(printf 'a.txt\\na.txt\\n' | while read f; do head -1 $f; done | wc -l); test $n = 2",
    "f() { echo a; }; f | grep -q a",
    "pytest() { seq 50000; }; pytest | grep -q 1",
    "true\r\ntrue\r\n",
    'test -z "$ARC_CHECK"',
]
FAILING = [
    "false | tail -5",
    "false\ntrue",
    "false; true",
    "(echo a; false) | head -1",
    "(echo a; false) | grep a",
    "(echo a; false) | tee log",
    "echo a | grep -q b\ntrue",
    "false | tail -1 && echo a | grep -q a",
    "echo a | grep -q a; false | cat",
    "! grep text a.txt\ntrue",
    "(! grep text a.txt; true)",
    "! (echo F401; exit 1) | grep F401",
    f"! {WRITER} | grep -q 1",
    'false; echo "exit $?"',
    "false; true; test $? = 0",
    "pytest() { echo 1 failed, 3 passed; false; }; pytest | grep -q passed",
    "head missing",
    "n=$(false | wc -l); true",
    "echo 'unclosed",
]


@pytest.mark.parametrize("command", PASSING + FAILING, ids=lambda command: command.replace(WRITER, "writer"))
def test_a_check_fails_only_for_a_failure_that_it_does_not_expect(tmp_path, command):
    (tmp_path / "a.txt").write_text("text\n")
    result = running.run(command, [], str(tmp_path), 60)
    assert result["exit"] is not None
    assert (result["exit"] == 0) == (command in PASSING), result["output"]
    assert "syntax error" not in result["output"]
