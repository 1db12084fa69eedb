"""The server, started as a client starts it and spoken to by the official client."""

import json
import os
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult, Implementation
from scratch import ARC, ROOT

BOTH_PROTOCOLS = pytest.mark.parametrize("mode", ["auto", "legacy"])
HURRIED = (sys.executable, str(ROOT / "tests/server/hurried.py"))


def request(id, method, **params):
    """A line of the protocol, for what the official client would not send."""
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}) + "\n"


INTRODUCTION = {"name": "test", "version": "1"}
HANDSHAKE = request(1, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=INTRODUCTION)
HANDSHAKE += '{"jsonrpc": "2.0", "method": "notifications/initialized"}\n'


CHOICES = """choices:
  - {id: Q1, ask: "In which language?", options: [English, Korean]}
  - {id: Q2, ask: "How many times?", options: ["2", "1"]}
"""


class SlowCheck:
    """A check that runs until the test lets it end. It keeps its notes outside the project."""

    def __init__(self, folder):
        self._starts, self._hold = folder / "starts", folder / "hold"
        self._starts.touch()
        self._hold.touch()
        self.command = f"echo $$ >> '{self._starts}'; while [ -e '{self._hold}' ]; do sleep 0.05; done"

    def release(self):
        self._hold.unlink()

    @property
    def starts(self):
        return len(self._starts.read_text().split())

    @property
    def is_running(self):
        try:
            os.kill(int(self._starts.read_text().split()[-1]), 0)
        except (IndexError, ProcessLookupError):
            return False
        return True


class Person:
    """Each answer is an action, a decision, or all that is filled in to a form."""

    def __init__(self, *answers, meanwhile=None):
        self.answers, self.meanwhile, self.questions = list(answers), meanwhile, []

    async def __call__(self, context, question):
        self.questions.append(question)
        if self.meanwhile:
            self.meanwhile()
        answer = self.answers.pop(0)
        if answer in ("cancel", "decline"):
            return ElicitResult(action=answer)
        return ElicitResult(
            action="accept", content=answer if isinstance(answer, dict) else {"decision": answer}
        )


@asynccontextmanager
async def connected(folder, person=None, mode="auto", command=(ARC, "mcp"), name="test"):
    server = StdioServerParameters(
        command=command[0], args=list(command[1:]), cwd=folder, env=dict(os.environ)
    )
    introduction = Implementation(name=name, version="1")
    async with Client(server, elicitation_callback=person, mode=mode, client_info=introduction) as client:

        async def call(tool, progress=None, **arguments):
            result = await client.call_tool(tool, arguments, progress_callback=progress)
            reply = json.loads(result.content[0].text)
            assert reply == result.structured_content and result.is_error != reply["ok"]
            return reply.get("data") or reply["error"]

        call.client = client
        yield call
