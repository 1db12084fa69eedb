"""The server in real clients, where time runs short. benchmarks/long_check.py has their true limits."""

import re

import pytest
from drivers import DRIVERS
from scratch import ARC
from server.connecting import HURRIED, SlowCheck

from arc.clients import CLIENTS

pytestmark = pytest.mark.clients


def allow_verify(table):
    return ("-c", f"{table}.tools.verify.approval_mode=approve")


@pytest.mark.parametrize("client", DRIVERS, indirect=True)
def test_a_check_that_outlasts_two_calls_runs_once(client):
    slow, model = SlowCheck(client.box.folder), client.model
    client.repo.planned(check=slow.command)
    client.add_server("hurried", *HURRIED)
    verify = client.server_tool("hurried", "verify", project=client.path("."))

    def until_answered():
        if "checks_running" not in model.results[-1]:
            return None
        if len(model.results) == 2:
            slow.release()
        model.steps.append(until_answered)
        return verify

    model.play(verify, until_answered)
    if client.name == "codex":
        client.box.run("codex", "exec", *allow_verify("mcp_servers.hurried"), "verify it")
    elif client.name == "claude":
        client.box.run("claude", "-p", "verify it", "--allowedTools", "mcp__hurried")
    else:
        client.headless("verify it")
    assert all("call `verify` again" in reply for reply in model.results[:2])
    assert '"passed":true' in model.results[-1] and slow.starts == 1


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_codex_exec_runs_verify_once_that_tool_is_allowed(client):
    client.box.run(ARC, "install", "codex")
    client.repo.planned(check="true")
    allowed = allow_verify("plugins.arc@arc-workflow.mcp_servers.arc")
    for options, reply in (((), "cancelled"), (allowed, '"passed":true')):
        client.model.play(client.arc("verify"))
        client.box.run("codex", "exec", "-s", "workspace-write", *options, "verify it")
        assert reply in client.model.results[0]


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_a_model_in_code_mode_is_told_a_wait_that_outlasts_a_call(client):
    client.box.run(ARC, "install", "codex")
    client.use_code_mode()
    client.repo.planned(check="true")

    def verify_as_told():
        wait_ms = int(re.search(r"yield_time_ms to (\d+)", client.model.results[0])[1])
        assert wait_ms > CLIENTS["codex"].call_seconds * 1000
        return client.in_a_script(client.arc("verify"), wait_ms)

    client.model.play(client.wait_asked_for(), verify_as_told)
    client.box.run("codex", "exec", *allow_verify("plugins.arc@arc-workflow.mcp_servers.arc"), "verify it")
    assert '"passed":true' in client.model.results[1]


@pytest.mark.parametrize("client", ["copilot"], indirect=True)
def test_copilot_gets_the_tools_of_a_server_that_was_slow_to_start(client):
    task = client.repo.drafted()
    client.add_server("slow", "/bin/sh", str(client.box.folder / "slow"), ARC, "mcp")
    # The server starts only when Copilot has given up on its first request and sent the second.
    (client.box.folder / "slow").write_text(
        'read -r first; read -r second; printf "%s\\n" "$first" "$second" > "$0.heard"\n'
        'cat "$0.heard" - | "$@"\n'
    )
    client.model.play(client.server_tool("slow", "status"))
    client.headless("where were we")
    first, second = (client.box.folder / "slow.heard").read_text().splitlines()
    assert '"server/discover"' in first and '"initialize"' in second
    assert f'"active":"{task}"' in client.model.results[0]
