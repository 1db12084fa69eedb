"""A check that outlasts a tool call."""

import json
import signal
import subprocess

import anyio
import pytest
from scratch import ARC, CHECK, REPORT
from server.connecting import BOTH_PROTOCOLS, HANDSHAKE, HURRIED, SlowCheck, connected, request

from arc.checks import running_check

pytestmark = pytest.mark.anyio
BREAK = """    break: {file: src/greet.py, old: '"hello"', new: '"broken"'}\n---\n## F"""


@pytest.fixture
def slow(tmp_path):
    return SlowCheck(tmp_path)


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.05)


async def result_of(call, **arguments):
    with anyio.fail_after(60):
        while (reply := await call("verify", **arguments)).get("code") == "checks_running":
            pass
    return reply


def exits(repo, task):
    return [r["exit"] for event in repo.events(task) if event["kind"] == "run" for r in event["results"]]


def with_a_slow_break(repo, slow):
    task = repo.implemented(check=f"if grep -q broken src/greet.py; then {slow.command}; fi; {CHECK}")
    repo.write(repo.view()["artifacts"]["verify"], REPORT.replace("---\n## F", BREAK))
    return task


@BOTH_PROTOCOLS
async def test_a_call_says_still_running_and_the_next_joins_the_run(repo, slow, mode):
    task, progress = repo.planned(check=slow.command), []

    async def release_on_progress(done, total, message):
        progress.append((done, message))
        if len(progress) == 2:
            slow.release()

    async with connected(repo.path, mode=mode, command=HURRIED) as call:
        reply = await call("verify")
        assert reply["code"] == "checks_running" and "call `verify` again" in reply["hint"]
        assert "pass" not in json.dumps(reply).replace(slow.command, "")
        await until(lambda: slow.is_running)
        assert (await call("submit"))["code"] == "checks_running"
        assert "are running" in (await call("status"))["task"]["next"]["text"]
        reply = await result_of(call, progress=release_on_progress, task=task[:4], project=str(repo.path))
        assert [check["passed"] for check in reply["checks"]] == [True]
        assert (slow.starts, exits(repo, task)) == (1, [0])
        assert progress[1][1] == f"Still running: {slow.command}"

        await result_of(call)
        assert slow.starts == 2, "a result is handed over once"


@pytest.mark.parametrize("passes", [True, False])
@pytest.mark.parametrize("edited", ["never", "while it ran", "after it ended"])
async def test_a_result_waits_for_the_next_call_unless_the_code_changed(repo, slow, passes, edited):
    task = repo.planned(check=f"seen=$(cat src/greet.py); {slow.command}; [ $seen = good ]")
    repo.write("src/greet.py", "good" if passes else "bad")
    async with connected(repo.path, command=HURRIED) as call:
        assert (await call("verify"))["code"] == "checks_running"
        await until(lambda: slow.is_running)
        if edited == "while it ran":
            repo.write("src/greet.py", "bad" if passes else "good")
            assert (await call("verify"))["code"] == "checks_running"
        slow.release()
        if edited != "while it ran":
            await until(lambda: exits(repo, task) and not running_check(repo.store, task))
        if edited == "after it ended":
            repo.write("src/greet.py", "bad" if passes else "good")
        reply = await result_of(call)

    assert slow.starts == (1 if edited == "never" else 2)
    if repo.read("src/greet.py") == "good":
        assert [check["passed"] for check in reply["checks"]] == [True]
    else:
        assert reply["code"] == "checks_failed"


async def test_a_check_that_rewrites_the_code_is_not_run_for_ever(repo, slow):
    repo.planned(check=f"{slow.command}; echo more >> src/greet.py")
    async with connected(repo.path, command=HURRIED) as call:
        for _ in range(2):
            assert (await call("verify"))["code"] == "checks_running"
        slow.release()
        await result_of(call)
    assert slow.starts <= 3


@BOTH_PROTOCOLS
async def test_a_cancel_ends_the_run_and_takes_the_break_out(repo, slow, mode):
    with_a_slow_break(repo, slow)
    code = repo.read("src/greet.py")
    async with connected(repo.path, mode=mode) as call:
        async with anyio.create_task_group() as calls:
            calls.start_soon(call, "verify")
            await until(lambda: slow.is_running)
            assert "broken" in repo.read("src/greet.py")
            calls.cancel_scope.cancel()
        await until(lambda: not slow.is_running and repo.read("src/greet.py") == code)
        slow.release()
        assert (await call("verify"))["breaks"] == [{"id": "C1", "caught": True}]


async def test_a_cancel_leaves_the_run_to_another_call_that_waits_for_it(repo, slow):
    repo.planned(check=slow.command)
    first = anyio.CancelScope()

    async def start():
        with first:
            await call("verify")

    async def cancel_the_first_and_release():
        await anyio.sleep(1)
        first.cancel()
        await anyio.sleep(1)
        slow.release()

    async with connected(repo.path) as call, anyio.create_task_group() as group:
        group.start_soon(start)
        await until(lambda: slow.is_running)
        group.start_soon(cancel_the_first_and_release)
        assert (await call("verify"))["checks"][0]["passed"]


@pytest.mark.parametrize(
    ("command", "leaving"),
    [((ARC, "mcp"), None), (HURRIED, None), ((ARC, "mcp"), signal.SIGTERM), (HURRIED, signal.SIGINT)],
    ids=["closes in a call", "closes between calls", "SIGTERM in a call", "SIGINT between calls"],
)
async def test_when_the_client_goes_the_run_ends_and_the_break_comes_out(repo, slow, command, leaving):
    with_a_slow_break(repo, slow)
    code, pipe = repo.read("src/greet.py"), subprocess.PIPE
    with subprocess.Popen(
        command,
        cwd=repo.path,
        stdin=pipe,
        stdout=pipe,
        text=True,
        bufsize=1,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as server:
        server.stdin.write(HANDSHAKE + request(2, "tools/call", name="verify"))
        await until(lambda: slow.is_running)
        if command == HURRIED:
            assert any("checks_running" in line for line in server.stdout)
        if leaving:
            server.send_signal(leaving)
        else:
            server.stdin.close()
        assert server.wait(60) == -(leaving or 0)
    assert not slow.is_running and repo.read("src/greet.py") == code


async def test_a_check_that_runs_out_of_time_names_the_setting(repo):
    repo.configure("check_timeout: 0.1\n")
    repo.planned(check="sleep 60")
    async with connected(repo.path) as call:
        assert "`check_timeout` in .arc/config.yaml" in (await call("verify"))["message"]
