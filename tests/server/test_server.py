"""The MCP server, started as a client starts it and spoken to by the official client."""

import json
import os
import socket
import subprocess
import time
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult
from scratch import ARC, REPORT, ROOT, plan_text

pytestmark = pytest.mark.anyio
BOTH_PROTOCOLS = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Person:
    def __init__(self, *answers, meanwhile=None):
        self.answers, self.meanwhile, self.questions = list(answers), meanwhile, []

    async def __call__(self, context, question):
        self.questions.append(question)
        if self.meanwhile:
            self.meanwhile()
        answer = self.answers.pop(0)
        if answer in ("cancel", "decline"):
            return ElicitResult(action=answer)
        return ElicitResult(action="accept", content={"decision": answer})


@asynccontextmanager
async def connected(folder, person=None, mode="auto"):
    server = StdioServerParameters(command=ARC, args=["mcp"], cwd=folder, env=dict(os.environ))
    async with Client(server, elicitation_callback=person, mode=mode) as client:

        async def call(tool, progress=None, **arguments):
            result = await client.call_tool(tool, arguments, progress_callback=progress)
            reply = json.loads(result.content[0].text)
            assert reply == result.structured_content and result.is_error != reply["ok"]
            return reply.get("data") or reply["error"]

        call.client = client
        yield call


@BOTH_PROTOCOLS
async def test_a_feature_and_a_do_go_through_their_gates(repo, mode):
    person, progress = Person(*["Approve"] * 5), []

    async def on_progress(done, total, message):
        progress.append((done, total))

    async with connected(repo.path, person, mode) as call:
        task = await call("new", title="Say hello")
        repo.write(task["artifacts"]["plan"], plan_text())
        assert (await call("submit"))["phase"] == "impl"
        assert (await call("verify"))["code"] == "checks_failed"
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


@BOTH_PROTOCOLS
async def test_nothing_but_approve_approves(repo, mode):
    repo.drafted()
    async with connected(repo.path, Person("cancel", "decline", "Not now", "Send back"), mode) as call:
        for _ in range(3):
            assert (await call("submit", decision="Approve", asked={"action": "accept"}))[
                "status"
            ] == "waiting"
        view = await call("submit")
        assert (view["phase"], view["status"]) == ("plan", "working")


@BOTH_PROTOCOLS
async def test_a_plan_changed_while_the_person_reads_is_not_approved(repo, mode):
    repo.drafted()
    person = Person("Approve", meanwhile=lambda: repo.write(repo.plan_path(), plan_text(["**"])))
    async with connected(repo.path, person, mode) as call:
        await call("submit")
    assert (repo.view()["phase"], repo.view()["status"]) == ("plan", "working")


async def test_tools_and_refusals(repo):
    repo.drafted()
    async with connected(repo.path) as call:
        tools = {tool.name: tool for tool in (await call.client.list_tools()).tools}
        assert set(tools) == {"new", "status", "resume", "step", "verify", "submit", "reopen", "log"}
        assert all(
            "project" in tool.input_schema["properties"] and not tool.output_schema for tool in tools.values()
        )
        assert tools["verify"].annotations.open_world_hint and tools["status"].annotations.read_only_hint

        waiting = await call("submit")  # this client has no dialogs
        assert waiting["status"] == "waiting" and "arc approve" in waiting["next"]["text"]
        assert (await call("step"))["code"] == "usage"
        assert (await call("status", project=str(repo.path / "nowhere")))["code"] == "no_such_folder"
        assert (await call("resume", task="zzz"))["code"] == "no_such_task"


async def test_from_the_plugins_folder_it_serves_two_worktrees_and_writes_nothing_there(repo, tmp_path):
    plugin, second = tmp_path / "plugin", tmp_path / "second"
    plugin.mkdir()
    (plugin / "plugin.json").write_bytes((ROOT / "plugin.json").read_bytes())
    repo.git("worktree", "add", str(second))
    async with connected(plugin) as call:
        assert (await call("new", title="Lost"))["code"] == "no_project"
        assert (await call("new", title="Lost", project="."))["code"] == "no_project"
        ids = {
            path: (await call("new", title="One", project=str(path)))["id"] for path in (repo.path, second)
        }
        for path, id in ids.items():
            assert [row["id"] for row in (await call("status", project=str(path)))["tasks"]] == [id]
    assert os.listdir(plugin) == ["plugin.json"]


async def test_streamable_http_on_loopback(repo):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        assert "--port" in repo.run("mcp", "--http", "--port", str(port)).stderr
    task = repo.drafted()
    with subprocess.Popen([ARC, "mcp", "--http", "--port", str(port)], cwd=repo.path) as server:
        try:
            while server.poll() is None:
                with socket.socket() as knock:
                    if knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            async with Client(f"http://127.0.0.1:{port}/mcp") as client:
                assert (await client.call_tool("status", {})).structured_content["data"]["active"] == task
        finally:
            server.terminate()


async def test_a_mistyped_argument_is_refused_and_a_clients_own_is_not(repo):
    async with connected(repo.path) as call:
        assert (await call("new", title="x", worklow="do"))["hint"] == "Did you mean `workflow`?"
        assert (await call("status", wait_for_previous=True))["tasks"] == []


async def test_an_answer_that_is_no_choice_decides_nothing(repo):
    repo.drafted()
    async with connected(repo.path, Person("Yes")) as call:
        assert "`status`" in (await call("submit"))["hint"]
    assert repo.view()["status"] == "waiting"
