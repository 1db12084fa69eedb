"""With 1,000 tasks, each reply to the model stays under 4 KB and says how to see more."""

import json
import os

import pytest
from crowd import copy_tasks
from mcp import Client, StdioServerParameters
from scratch import ARC

from arc.commands.reject import reject
from arc.store.state import state_path

AGENT = {"AI_AGENT": "1"}
SMALL = 4096


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def crowded(repo):
    """None is taken up. Titles are long and in Korean, a third of the tasks wait, and 40 are damaged."""
    waiting = repo.drafted()
    repo.project.submit()
    ids = copy_tasks(repo, [waiting, repo.planned(), repo.drafted()], 997, "{number} " + "가" * 190)
    for task in ids[-40:]:
        repo.write(state_path(task), "")
    repo.commit()
    repo.write(".arc/local/taken.json", "{}")
    return ids[1]


def test_from_the_command(repo, crowded):
    def reply(*words):
        done = repo.run(*words, env=AGENT)
        text = done.stdout + done.stderr
        assert 0 < len(text.encode()) < SMALL and "Traceback" not in text, (words, text)
        return text

    assert "950 more" in reply("submit")
    assert "Give more of the id" in reply("resume", crowded[0])
    assert crowded in reply("resume", crowded)
    for words in (["status"], ["status", "--all"], ["log"], ["log", "--grep", "greeting"]):
        assert "To see more" in reply(*words)
    assert "Next (agent)" in reply("status").splitlines()[-2]

    status = json.loads(reply("status", "--json"))["data"]
    assert "tasks has 960" in status["more"] and "problems has 40" in status["more"]
    assert status["tasks"][0]["id"] == status["task"]["id"] == crowded
    whole = repo.json("status")["data"]  # a person's script gets it all
    assert (len(whole["tasks"]), status["task"]["artifacts"]) == (960, whole["task"]["artifacts"])


@pytest.mark.anyio
async def test_from_the_server(repo, crowded):
    server = StdioServerParameters(command=ARC, args=["mcp"], cwd=repo.path, env=dict(os.environ))
    async with Client(server) as client:

        async def reply(tool, **arguments):
            text = (await client.call_tool(tool, arguments)).content[0].text
            assert len(text.encode()) < SMALL, text
            return json.loads(text).get("data") or json.loads(text)["error"]

        assert (await reply("verify"))["code"] == "ambiguous_task"
        assert (await reply("resume", task=crowded))["id"] == crowded
        assert (await reply("step", steps=["S1"]))["steps"][0]["done"]
        assert (await reply("verify"))["code"] == "checks_failed"
        assert (await reply("submit"))["code"] == "checks_failed"
        assert (await reply("reopen", phase="plan"))["phase"] == "plan"
        assert (await reply("new", title="가" * 200))["status"] == "working"
        for tool, arguments in (("status", {}), ("log", {}), ("log", {"file": "src/greet.py"})):
            data = await reply(tool, **arguments)
            assert "To see more" in data["more"] and (data.get("tasks") or data["events"])


def test_long_korean_texts_are_cut_by_their_bytes(repo):
    text = "가" * 390
    task = repo.planned(more=f"  - {{id: S2, text: {text}, files: [a]}}\n", check=f"true {text}")
    repo.replace(repo.plan_path(task), "It says hello", text)
    repo.project.submit(task)
    comments = [{"place": "step S1", "text": text}]
    reject(repo.store, task, text, channel="review", comments=comments)
    assert len(repo.run("resume", "--json", env=AGENT).stdout.encode()) < SMALL
