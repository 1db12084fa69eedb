"""Opening a connection on standard input and output."""

import json
import subprocess

import pytest
from scratch import ARC
from server.connecting import HANDSHAKE, INTRODUCTION, request

ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": INTRODUCTION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
GIVING_UP = '{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 0}}\n'


@pytest.mark.parametrize("between", ["", GIVING_UP, "not JSON\n"], ids=["at once", "cancel", "junk"])
def test_a_client_that_gave_up_on_discover_can_initialize(repo, between):
    task, pipe, replies = repo.drafted(), subprocess.PIPE, {}
    with subprocess.Popen(
        [ARC, "mcp"], cwd=repo.path, stdin=pipe, stdout=pipe, text=True, bufsize=1
    ) as server:
        server.stdin.write(request(0, "server/discover", _meta=ENVELOPE) + between + HANDSHAKE)
        server.stdin.write(request(2, "tools/call", name="status"))
        while not {1, 2} <= replies.keys():
            reply = json.loads(server.stdout.readline())
            replies[reply.get("id")] = reply
        server.stdin.close()
        assert server.wait(60) == 0
    assert replies[1]["result"]["protocolVersion"] == "2025-11-25"
    assert replies[2]["result"]["structuredContent"]["data"]["active"] == task


def test_a_client_that_says_nothing_gets_nothing(repo):
    done = repo.run("mcp")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
