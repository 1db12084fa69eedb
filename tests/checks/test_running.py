"""Checks that misbehave."""

import json
import os
import select
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from scratch import ARC, CHECK, refused

from arc.checks import running
from arc.rules import limits

LINGER = "exec 3>../lifeline; echo up >&3; sleep 120"


@pytest.fixture
def lifeline(tmp_path):
    """Reads a pipe that the check's processes hold: `up` once they run, and nothing once all are gone."""
    os.mkfifo(tmp_path / "lifeline")
    pipe = os.open(tmp_path / "lifeline", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: os.read(pipe, 100) if select.select([pipe], [], [], 30)[0] else "still held"
    os.close(pipe)


def output_in(error):
    return error["message"].split("\n")[2]


def test_bytes_that_are_not_text_are_kept_as_text(repo):
    repo.planned(check=r"printf '\377\376\000 \033[31mred\033[0m \033]0;title\007 한\355\225'; exit 3")
    repo.project.step("S1")
    done = repo.run("verify")
    assert done.returncode == 1 and "exit 3" in done.stderr and "\x1b" not in done.stderr
    assert "\n��\\x00 red \\x1b]0;title\\x07 한�\n" in done.stderr


def test_a_check_that_hangs_is_ended_and_can_be_waived(repo, lifeline):
    repo.configure("check_timeout: 1\n")
    task = repo.planned("do", check=f"trap '' TERM; {LINGER} & wait")
    error = repo.json("verify")["error"]
    assert error["code"] == "checks_failed" and "ran out of time after 1 s" in error["message"]
    assert (lifeline(), lifeline()) == (b"up\n", b"")
    refused("checks_failed", repo.project.submit)
    assert repo.approve(task, waiver="The test server is down")["status"] == "done"


def test_cancelling_ends_a_check_and_its_children(tmp_path, lifeline):
    (tmp_path / "project").mkdir()
    cancelled = threading.Event()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(running.run, f"{LINGER} & wait", [], str(tmp_path / "project"), 100, cancelled)
        assert lifeline() == b"up\n"
        cancelled.set()
        refused("cancelled", run.result, 30)
    assert lifeline() == b""
    refused("cancelled", running.run, "touch started", [], str(tmp_path), 100, cancelled)
    assert not (tmp_path / "started").exists()


def test_a_check_that_asks_for_input_gets_none(repo):
    repo.planned(check="! read answer")
    assert repo.json("verify", stdin="yes\n")["ok"]


def test_a_child_left_running_is_ended(repo, lifeline):
    repo.planned(check=f"{LINGER} &")
    assert repo.json("verify")["data"]["checks"][0]["passed"]
    assert (lifeline(), lifeline()) == (b"up\n", b"")


def test_a_daemon_that_keeps_the_output_open_does_not_hold_verify(repo, tmp_path):
    daemon = "import subprocess as s; print(s.Popen(['sleep', '120'], start_new_session=True).pid)"
    repo.planned(check=f'{ARC.removesuffix("arc")}python -c "{daemon}"; exit 1')
    daemon_id = int(repo.json("verify")["data"]["checks"][0]["output"])
    os.kill(daemon_id, signal.SIGKILL)  # raises if verify had waited for its end


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_ending_verify_ends_its_check(repo, lifeline, ending):
    task = repo.planned(check=LINGER)
    before = repo.state(task)
    with subprocess.Popen(
        [ARC, "verify"],
        cwd=repo.path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # the tests may run in the background
    ) as verify:
        assert lifeline() == b"up\n"
        verify.send_signal(ending)
        assert b"Traceback" not in verify.communicate()[1] and verify.returncode != 0
    assert lifeline() == b""
    assert repo.state(task) == before


def test_ending_the_server_ends_its_check(repo, lifeline):
    repo.planned(check=LINGER)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([ARC, "mcp"], cwd=repo.path, **pipes) as server:

        def send(method, **message):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **message}), file=server.stdin, flush=True)

        try:
            send("initialize", id=1, params=hello)
            server.stdout.readline()
            send("notifications/initialized")
            send("tools/call", id=2, params={"name": "verify", "arguments": {}})
            assert lifeline() == b"up\n"
            server.stdin.close()  # as a client ends a server
            server.terminate()
            assert lifeline() == b""
            server.wait(30)
        finally:
            server.kill()


def test_a_check_that_rewrites_a_tracked_file_gives_no_evidence_for_it(repo):
    task = repo.planned(check=f"{CHECK} && echo 'OTHER = 2' > src/other.py")
    repo.implement(task)
    assert "src/other.py changed while the checks ran" in repo.json("submit")["error"]["message"]
    repo.project.verify()  # as with a formatter, the second run changes nothing
    assert repo.project.submit()["out_of_scope"] == ["src/other.py"]


def test_a_check_that_rewrites_a_file_every_time_can_be_waived(repo):
    task = repo.planned("do", check="echo '# again' >> src/greet.py")
    for _ in range(2):
        repo.project.verify()
        refused("no_evidence", repo.project.submit)
    assert repo.approve(task, waiver="It stamps the file")["status"] == "done"


def test_a_checks_by_product_keeps_the_evidence(repo):
    repo.implement(repo.planned(check=f"{CHECK} && echo $$ > coverage.out"))
    assert repo.project.submit()["status"] == "waiting"


def test_a_check_may_call_arc(repo):
    repo.planned(check=f"'{ARC}' step S1")
    assert repo.project.verify()["steps"][0]["done"]


def test_long_output_is_cut_and_has_paths_from_the_projects_root(tmp_path):
    output = running.run('(yes "$PWD/a.py" || true) | head -n 100000; exit 1', [], str(tmp_path), 60)[
        "output"
    ]
    assert output.endswith("\na.py\na.py") and len(output) <= limits.CHECK_OUTPUT_BYTES
