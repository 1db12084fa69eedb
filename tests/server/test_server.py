"""The MCP server, started as a client starts it and spoken to by the official client."""

import json
import re
import socket
import subprocess
import time

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from scratch import ARC, REPORT, plan_text
from server.connecting import BOTH_PROTOCOLS, Person, connected

pytestmark = pytest.mark.anyio


@BOTH_PROTOCOLS
async def test_a_feature_and_a_do_go_through_their_gates(repo, mode):
    person, progress = Person(*["Approve"] * 5), []

    async def on_progress(done, total, message):
        progress.append((done, total))

    async with connected(repo.path, person, mode) as call:
        task = await call("new", title="Say hello", request="인사해 주세요")
        assert repo.read(task["artifacts"]["request"]).strip() == "인사해 주세요"
        repo.write(task["artifacts"]["plan"], plan_text())
        assert (await call("submit"))["phase"] == "impl"
        assert not (await call("verify"))["checks"][0]["passed"]
        repo.replace("src/greet.py", '"hi"', '"hello"')
        await call("step", steps=["S1"])
        assert (await call("verify", on_progress))["checks"][0]["passed"]
        repo.write((await call("submit"))["artifacts"]["verify"], REPORT)
        assert (await call("submit"))["phase"] == "docs"
        assert (await call("submit"))["status"] == "done"

        small = await call("new", title="Other", workflow="do")
        repo.write(small["artifacts"]["plan"], plan_text(["src/other.py"], check=None))
        await call("submit")
        repo.write("src/other.py", "OTHER = 2\n")
        assert (await call("submit"))["status"] == "done"

    assert person.answers == [] and progress == [(0, 1), (1, 1)]
    assert "$ grep -q hello src/greet.py" in person.questions[0].message
    (choice,) = person.questions[0].requested_schema["properties"].values()
    assert "Approve" in choice["enum"] and "default" not in choice
    assert repo.state(task["id"])["history"][-1]["channel"] == "dialog"


async def test_tools_and_refusals(repo):
    repo.drafted()
    async with connected(repo.path) as call:
        tools = {tool.name: tool for tool in (await call.client.list_tools()).tools}
        assert set(tools) == {"new", "status", "resume", "step", "verify", "submit", "reopen", "log"}
        assert all(
            "project" in tool.input_schema["properties"] and not tool.output_schema for tool in tools.values()
        )
        assert "through" not in json.dumps([tool.input_schema for tool in tools.values()])
        assert tools["verify"].annotations.open_world_hint and tools["status"].annotations.read_only_hint

        waiting = await call("submit")  # this client has no dialogs
        assert waiting["status"] == "waiting" and "arc approve" in waiting["next"]["text"]
        assert (await call("step"))["code"] == "usage"
        assert (await call("status", project=str(repo.path / "nowhere")))["code"] == "no_such_folder"
        assert (await call("resume", task="zzz"))["code"] == "no_such_task"


@pytest.mark.parametrize("token", ["", "of-my-own"], ids=["made", "given"])
async def test_http_serves_only_a_local_client_that_has_the_token(repo, monkeypatch, token):
    monkeypatch.setenv("ARC_MCP_TOKEN", token)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        assert "--port" in repo.run("mcp", "--http", "--port", str(port)).stderr
    repo.planned(check='test -z "$ARC_MCP_TOKEN"')
    url, command = f"http://127.0.0.1:{port}/mcp", [ARC, "mcp", "--http", "--port", str(port)]
    with subprocess.Popen(command, cwd=repo.path, stderr=subprocess.PIPE, text=True) as server:
        try:
            token = token or re.search("Bearer (.+)`", server.stderr.readline())[1]
            while server.poll() is None:
                with socket.socket() as knock:
                    if knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            bearer = {"Authorization": f"Bearer {token}"}
            async with httpx2.AsyncClient(timeout=60, trust_env=False) as http:
                for headers, status in [
                    ({}, 401),
                    ({"Authorization": f"Bearer {token[:-1]}"}, 401),
                    ({"Authorization": "Bearer 한글".encode()}, 401),
                    (bearer | {"Host": f"example.com:{port}"}, 421),
                    (bearer | {"Origin": "https://example.com"}, 403),
                ]:
                    assert (await http.post(url, json={}, headers=headers)).status_code == status
                http.headers.update(bearer)
                async with Client(streamable_http_client(url, http_client=http)) as client:
                    assert (await client.call_tool("verify")).structured_content["data"]["checks"][0][
                        "passed"
                    ]
        finally:
            server.terminate()


async def test_a_mistyped_argument_is_refused_and_a_clients_own_is_not(repo):
    async with connected(repo.path) as call:
        assert (await call("new", title="x", worklow="do"))["hint"] == "Did you mean `workflow`?"
        assert (await call("status", wait_for_previous=True))["tasks"] == []
