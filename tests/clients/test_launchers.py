"""Every command that a plugin's folder registers runs, in a clean HOME and with a bare PATH."""

import json
import os
import shlex
import subprocess
import sys

import anyio
import pexpect
import pytest
from mcp import Client, StdioServerParameters
from packages import files_in

from arc.clients import CLIENTS
from arc.clients.plugin import hook_words

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands are run by a POSIX shell")
HANDSHAKE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}


class Machine:
    def __init__(self, home, path, project):
        self.env = {"HOME": str(home), "PATH": os.pathsep.join(map(str, path)), "LANG": "C.UTF-8"}
        self.project = project

    def run(self, *command, stdin=""):
        done = subprocess.run(
            command, cwd=self.project, env=self.env, input=stdin, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def fire_hooks(self, folder, client):
        layout, replies = CLIENTS[client], {}
        for event, [group] in json.loads((folder / layout.hooks).read_bytes())["hooks"].items():
            command = [word.replace(layout.root, str(folder)) for word in hook_words(group["hooks"][0])]
            call = {"tool_name": CLIENTS[client].edit_tools[0], "tool_input": {"path": "src/greet.py"}}
            payload = {"hook_event_name": event, "cwd": str(self.project), **call}
            replies[event] = self.run(*command, stdin=json.dumps(payload))
        assert "this edit of src/greet.py" in replies[CLIENTS[client].before_tool]
        assert "Say hello" in "".join(replies.values())
        return json.loads(replies[CLIENTS[client].before_tool])["systemMessage"]


def server_command(folder, client):
    server = json.loads((folder / CLIENTS[client].servers).read_bytes())["mcpServers"]["arc"]
    words = [word.replace(CLIENTS[client].root, str(folder)) for word in (server["command"], *server["args"])]
    return [str(folder / word) if word.startswith("./") else word for word in words]


def shake_hands(machine, command):
    """Standard output holds the answer and nothing else."""
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HANDSHAKE}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, stdin=pipe, stdout=pipe) as server:
        server.stdin.write(json.dumps(request).encode() + b"\n")
        server.stdin.flush()
        answer = json.loads(server.stdout.readline())
        assert answer["result"]["serverInfo"]["name"] == "arc" and server.communicate()[0] == b""


@pytest.fixture
def trapped(repo):
    """A project with files that would break Arc, if its Python or uv heeded the current folder."""
    repo.write("json.py", "raise SystemExit('the project ran')")
    repo.write("arc/__init__.py", "raise SystemExit('the project ran')")
    repo.write(".python-version", "3.7")
    repo.write("uv.toml", 'required-version = "<0.0.1"')
    repo.commit()
    return repo


def test_from_the_wheel(trapped, packages, tmp_path):
    machine = Machine(tmp_path / "home", [tmp_path / "empty"], trapped.path)
    trapped.drafted()
    for client in CLIENTS:
        folder = tmp_path / "it's a (plugin) 한글" / client
        machine.run(packages.arc, "install", client, "--to", folder)
        machine.fire_hooks(folder, client)
    trapped.write(".arc/states/damaged.state.json", "{")
    shake_hands(machine, server_command(folder.with_name("gemini"), "gemini"))
    shake_hands(machine, server_command(folder.with_name("codex"), "codex"))
    assert "Say hello" in machine.run(folder / "skills/plan/../../scripts/arc", "status")


def test_from_a_clone_with_only_uv(trapped, packages, bare_path, tmp_path):
    folder, venv = tmp_path / "a (plugin) 한글", tmp_path / "users-venv"
    subprocess.run(["git", "clone", "--quiet", packages.clone, folder], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    before = files_in(folder)
    packages.serve_offline(tmp_path / "home")
    machine = Machine(tmp_path / "home", [venv / "bin", *bare_path], trapped.path)
    machine.env["VIRTUAL_ENV"] = str(venv)

    task = trapped.drafted(
        check=f'printf "%s\\n" "$PATH" "$VIRTUAL_ENV" "$UV" > {shlex.quote(str(tmp_path))}/seen'
    )
    # Before anything has installed the dependencies.
    to_person = {client: machine.fire_hooks(folder, client) for client in CLIENTS}
    shake_hands(machine, server_command(folder, "claude"))

    trapped.project.submit(task)
    trapped.approve(task)
    machine.run(folder / "scripts/arc", "verify")
    expected = [machine.env["PATH"], str(venv), ""]
    assert (tmp_path / "seen").read_text().splitlines() == expected

    async def verify_in_the_server():
        program, *args = server_command(folder, "codex")
        async with Client(
            StdioServerParameters(command=program, args=args, cwd=folder, env=machine.env)
        ) as mcp:
            assert not (await mcp.call_tool("verify", {"project": str(trapped.path)})).is_error

    (tmp_path / "seen").unlink()
    anyio.run(verify_in_the_server)
    assert (tmp_path / "seen").read_text().splitlines() == expected

    way_out = to_person["codex"].split("`")[1]
    pexpect.run(way_out, timeout=None, cwd=trapped.path, env=machine.env)
    assert trapped.denial("src/other.py") is None
    assert files_in(folder) == before
