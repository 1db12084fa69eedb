"""A break is tried in place, and never costs a byte."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time

import pytest
from scratch import ROOT, refused

from arc.checks import WATCHED, break_in_place, breaks, exclusive, recover, running

FILE = "src/cart.py"
CART = b"\xef\xbb\xbf# cart\r\n\r\ndef total(a, b):\r\n    return a + b\r\n\r\nLIMIT = 9\r\n"
SLIP = {"file": FILE, "old": "b):\n    return a + b", "new": "b):\n    return a - b"}
BROKEN = CART.replace(b"a + b", b"a - b")
TEST = f"cd src && '{sys.executable}' -c 'import cart; assert cart.total(40, 2) == 42'"
TRYING = f"""
import contextlib, sys, time
from arc.checks import breaks
from arc.store import Store
breaks.wait_for_next_second = lambda: None
if sys.argv[1] == "alone":  # as when the power fails
    breaks._standby = contextlib.nullcontext
breaks.attempt(Store.find("."), {SLIP!r}, lambda: (print(flush=True), time.sleep(99)))
"""


@pytest.fixture(autouse=True)
def cart(repo, monkeypatch):
    monkeypatch.setattr(breaks, "wait_for_next_second", lambda: None)
    repo.write(FILE, CART)
    (repo.path / FILE).chmod(0o750)
    return repo.path / FILE


@pytest.fixture
def trying(repo, request):
    """Another process, with the break in place."""
    with subprocess.Popen(
        [sys.executable, "-c", TRYING, getattr(request, "param", "alone")],
        cwd=repo.path,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)],
    ) as process:
        process.stdout.readline()
        yield process
        process.kill()


@pytest.fixture
def killed(trying):
    trying.kill()
    trying.wait()


def run(repo, command, timeout=60):
    return running.run(command, [], str(repo.path), timeout)


def attempt(repo, command, timeout=60, **change):
    return breaks.attempt(repo.store, SLIP | change, lambda: run(repo, command, timeout))


def is_back(repo):
    path = repo.path / FILE
    whole = path.read_bytes() == CART and path.stat().st_mode & 0o777 == 0o750
    return whole and not break_in_place(repo.store)


@pytest.mark.parametrize(
    ("outcome", "command", "options"),
    [
        ("caught", TEST, {}),
        ("survived", f"test -x {FILE}", {}),
        ("did not load", TEST, {"new": "b):\n    return a + b\nimport absent"}),
        ("did not load", f"{TEST} 2>/dev/null", {"new": "b:"}),
        ("did not load", TEST, {"new": "b):\n    return a + undefined"}),
        ("timed out", "sleep 99", {"timeout": 0.1}),
        ("not applied", "false", {"old": "absent"}),
        ("not applied", f"cp .arc/local/cart.py.*.orig {FILE}; false", {}),
        ("caught", "rm -r .arc; false", {}),
    ],
)
def test_outcomes(repo, outcome, command, options):
    assert attempt(repo, command, **options) == outcome
    assert is_back(repo)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"file": "src/absent.py"}, "not a file"),
        ({"file": "src"}, "not a file"),
        ({"file": "src/../../cart.py"}, "outside the project"),
        ({"file": "/src/cart.py"}, "outside the project"),
        ({"file": ".git/HEAD"}, "belongs to Arc or git"),
        ({"file": ".ARC/config.yaml"}, "belongs to Arc or git"),
        ({"file": "link.py"}, "link"),
        ({"file": "linked/cart.py"}, "link"),
        ({"old": "a * b"}, "is not in src/cart.py"),
        ({"old": " b"}, "2 times"),
        ({"old": ""}, "empty"),
        ({"new": SLIP["old"].replace("\n", "\r\n")}, "the same"),
        ({"new": "\ud800"}, "surrogate"),
    ],
)
def test_a_break_that_cannot_be_applied(repo, change, cause):
    (repo.path / "link.py").symlink_to(FILE)
    (repo.path / "linked").symlink_to("src")
    assert breaks.why_not(repo.store, SLIP | {"file": ".\\src/cart.py"}) is None
    assert cause in breaks.why_not(repo.store, SLIP | change)
    assert attempt(repo, "false", **change) == "not applied"


def test_the_same_file_comes_back_whatever_its_encoding(repo, cart):
    cart.write_bytes(CART + "# 한글\n".encode("cp949"))
    before = cart.read_bytes(), cart.stat().st_ino
    assert attempt(repo, f"grep -q 'a + b' {FILE}") == "caught"
    assert (cart.read_bytes(), cart.stat().st_ino) == before


def test_a_file_system_without_hard_links(repo, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    assert attempt(repo, TEST) == "caught" and is_back(repo)


def test_python_keeps_neither_version(repo):
    assert run(repo, TEST)["exit"] == 0 and list(repo.path.glob("src/__pycache__/cart.*"))
    assert attempt(repo, TEST) == "caught"
    assert attempt(repo, TEST, new="b):\n    return b + a") == "survived"
    assert attempt(repo, TEST) == "caught"
    assert run(repo, TEST)["exit"] == 0


def test_make_keeps_neither_version(repo, monkeypatch):
    monkeypatch.undo()
    repo.write("Makefile", f"built: {FILE}\n\tcp {FILE} built\n")
    command = "make 2>&1 | tee log; if grep future log; then false; fi; grep -q 'a + b' built"
    assert [run(repo, command)["exit"], attempt(repo, command), run(repo, command)["exit"]] == [
        0,
        "caught",
        0,
    ]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda s: s.name)
def test_a_signal_puts_the_file_back(repo, trying, ending):
    trying.send_signal(ending)
    assert trying.wait(30) == -ending and is_back(repo)


def test_recover_leaves_a_live_break_and_takes_out_a_killed_one(repo, cart, trying):
    breaks.recover(repo.store)
    assert cart.read_bytes() == BROKEN and break_in_place(repo.store)
    assert ".arc" not in repo.git("status", "--porcelain")
    trying.kill()
    trying.wait()
    breaks.recover(repo.store)
    assert is_back(repo)


def test_a_second_break_waits_for_the_first(repo, trying):
    cancelled = threading.Event()
    cancelled.set()
    refused("cancelled", breaks.in_place(repo.store, {FILE: None}, cancelled).__enter__)
    trying.kill()
    trying.wait()
    recover(repo.store)
    assert attempt(repo, TEST) == "caught" and is_back(repo)


@pytest.mark.parametrize("fills", ["before", "during"])
def test_a_full_disk(repo, fills):
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limit[1]))
        return {"exit": 1}

    try:
        if fills == "before":
            fill()
            refused("write_failed", breaks.attempt, repo.store, SLIP, pytest.fail)
        else:
            assert breaks.attempt(repo.store, SLIP, fill) == "caught"
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert is_back(repo)


def test_an_edit_elsewhere_in_the_file_stays(repo, cart):
    assert attempt(repo, f"echo 'MORE = 1' >> {FILE}; chmod 700 {FILE}; false") == "caught"
    assert cart.read_bytes() == CART + b"MORE = 1\n" and cart.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("edited", [BROKEN.replace(b"a - b", b"a - b - 1"), None], ids=["edited", "deleted"])
def test_an_edit_of_the_break_itself_stays_and_is_told_until_it_is_settled(repo, cart, killed, edited):
    cart.unlink() if edited is None else cart.write_bytes(edited)
    recover(repo.store)
    (warning,) = recover(repo.store)
    (kept,) = repo.path.glob(".arc/local/*.orig")
    assert kept.read_bytes() == CART and kept.name in warning and WATCHED in warning
    assert (cart.read_bytes() if cart.exists() else None) == edited
    (repo.path / WATCHED).unlink()
    assert recover(repo.store) == []


def test_the_run_that_meets_such_an_edit_is_refused(repo):
    error = refused("break_conflict", attempt, repo, f"echo other > {FILE}")
    assert ".orig" in error.message and repo.read(FILE) == "other\n"


@pytest.mark.parametrize("trying", ["with its standby"], indirect=True)
def test_the_file_comes_back_after_a_kill_with_no_further_command(repo, killed):
    for _ in range(600):
        if is_back(repo):
            return
        time.sleep(0.1)
    pytest.fail("The break is still there.")


@pytest.fixture
def tracked(repo, cart):
    """The break is in a line that is not committed yet."""
    cart.write_bytes(CART.replace(b"a + b", b"0"))
    repo.git("add", "-A")
    repo.git("commit", "-m", "Start the cart")
    cart.write_bytes(CART)


@pytest.mark.parametrize("is_tracked", [True, False])
def test_a_break_that_a_stash_brings_back_is_taken_out(repo, cart, request, is_tracked):
    for fixture in ["tracked"] * is_tracked + ["killed"]:
        request.getfixturevalue(fixture)
    repo.git("stash", "-u")
    assert f"A stash took {FILE}" in repo.run("status").stderr and repo.git("status", "--porcelain") == ""
    repo.git("stash", "pop")
    assert recover(repo.store) == [] and cart.read_bytes() == CART


def test_a_committed_break_is_told_until_it_is_mended(repo, cart, tracked, killed):
    repo.git("commit", "-am", "Add")
    repo.run("status", "--line")
    told = repo.run("status")
    assert told.returncode == 0 and "The last commit" in told.stderr and cart.read_bytes() == CART
    repo.git("commit", "-am", "Mend")
    assert recover(repo.store) == [] and not (repo.path / WATCHED).exists()


def test_a_break_that_is_staged_while_its_check_runs_is_told(repo, tracked):
    repo.git("config", "core.autocrlf", "true")
    assert attempt(repo, "git add -u; false") == "caught" and is_back(repo)
    assert "index" in recover(repo.store)[0]
    repo.git("add", "-u")
    assert recover(repo.store) == []


def test_no_other_check_runs_on_a_break_that_was_left(repo, killed):
    with exclusive(repo.store):
        assert is_back(repo)


def test_old_tests_come_and_go(repo, cart, tracked):
    repo.write("new.py", "new")
    old = {FILE: CART.replace(b"a + b", b"0"), "new.py": None, "gone/deep/run": b"#!/bin/sh\n\xff"}
    with breaks.in_place(repo.store, old, executable=["gone/deep/run"]) as stayed:
        assert stayed() and cart.read_bytes() == old[FILE] and not (repo.path / "new.py").exists()
        assert os.access(repo.path / "gone/deep/run", os.X_OK)
    assert is_back(repo) and repo.read("new.py") == "new" and not (repo.path / "gone").exists()
    assert recover(repo.store) == [] and not list(repo.path.glob(".arc/local/*.orig"))


@pytest.mark.parametrize("path", ["src", f"{FILE}/below"])
def test_contents_that_cannot_all_be_put_in_place_change_nothing(repo, path):
    with pytest.raises(ValueError, match=path), breaks.in_place(repo.store, {FILE: b"old", path: b""}):
        pytest.fail("It ran.")
    assert is_back(repo)


@pytest.mark.parametrize("file", ["../outside", ".git/description"])
def test_a_record_that_came_with_a_clone_writes_nothing_outside_the_code(repo, file):
    repo.write(file, "theirs")
    repo.write(breaks.JOURNAL, json.dumps({"swaps": [[file, "ours", "theirs", 0o644, 0, [], "HEAD"]]}))
    assert recover(repo.store) and repo.read(file) == "theirs"


def test_a_break_that_an_earlier_release_left_is_taken_out(repo, cart):
    text, start = CART.decode(), CART.decode().index("+")
    cart.write_bytes(BROKEN)
    repo.write(breaks.JOURNAL, json.dumps({"file": FILE, "replacement": [text, start, start + 1, "-"]}))
    assert recover(repo.store) == [] and is_back(repo)


def test_a_damaged_record_does_not_block(repo):
    repo.write(breaks.JOURNAL, "{")
    breaks.recover(repo.store)
    assert is_back(repo)


def test_kills_at_any_moment_lose_nothing():
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks/break_kills.py", "--kills", "60"], capture_output=True, text=True
    )
    assert done.returncode == 0 and "nothing lost" in done.stdout, done.stdout + done.stderr
