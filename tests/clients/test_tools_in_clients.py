"""Writes that do not name a file of the project plainly: another server's, and the client's own."""

import sys
from pathlib import Path

import pytest
from drivers import DRIVERS
from scratch import ARC

pytestmark = pytest.mark.clients


@pytest.mark.parametrize("client", DRIVERS, indirect=True)
def test_another_servers_write_tool_is_judged(client):
    repo = client.repo
    client.box.run(ARC, "install", client.name)
    client.add_server("filesystem", sys.executable, str(Path(__file__).with_name("files_server.py")))
    repo.planned(files=["src/greet.py"])
    client.model.play(
        client.server_tool("filesystem", "read_file", path=client.path("src/other.py")),
        client.server_tool("filesystem", "write_file", path=client.path("src/other.py"), content="changed"),
        client.server_tool("filesystem", "write_file", path=client.path("src/greet.py"), content="changed"),
    )
    client.headless("go on")
    read, outside, _ = client.model.results
    assert "OTHER = 1" in read and "Arc denies this edit of src/other.py" in outside
    assert (repo.read("src/other.py"), repo.read("src/greet.py")) == ("OTHER = 1\n", "changed")


@pytest.mark.parametrize("client", ["gemini"], indirect=True)
def test_gemini_finds_the_file_that_arc_judged(client):
    repo = client.repo
    client.box.run(ARC, "install", "gemini")
    repo.write("src/greet.py", "first\nsecond\n")
    repo.planned(files=["src/greet.py", "other.py"])
    client.model.play(
        *client.change("greet.py", "first"),
        *client.change("@src/greet.py", "second"),
        *client.change("other.py", "OTHER = 1"),
    )
    client.headless("go on")
    assert repo.read("src/greet.py") == "changed\nchanged\n"
    assert "Arc denies this edit of src/other.py" in client.model.results[-1]


# Codex keeps its plan in the chat.
@pytest.mark.parametrize("client", ["claude", "copilot", "gemini", "opencode"], indirect=True)
def test_plan_mode_writes_its_plan_though_a_task_is_open_and_arcs_plan_starts_from_it(client):
    repo, text = client.repo, "## Context\nGreet in Korean too.\n"
    client.box.run(ARC, "install", client.name)
    repo.drafted()
    client.model.play(lambda: client.write(client.own_plan(), text))
    client.in_plan_mode("say hello")

    [plan] = [path for path in client.box.folder.rglob("*.md") if path.read_bytes() == text.encode()]
    assert plan.parent != repo.path
    task = repo.json("new", "Korean", "--from", str(plan))["data"]
    assert "Greet in Korean too." in repo.read(task["artifacts"]["plan"])
