"""Trials on the real parts: start the server, fire the hook. One that fails raises ProbeFailed."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from arc.api import Project
from arc.clients import named

PATIENCE_SECONDS = 60  # a first start from a clone installs the dependencies


class ProbeFailed(Exception):
    pass


def list_tools(command: list[str], folder: Path) -> dict[str, tuple[int, str]]:
    """The size in bytes, and the description, of each tool that the server offers after a real handshake."""
    program = str(folder / command[0]) if command[0].startswith("./") else command[0]
    server = StdioServerParameters(command=program, args=command[1:], cwd=folder, env=dict(os.environ))

    async def ask() -> dict[str, tuple[int, str]]:
        with anyio.fail_after(PATIENCE_SECONDS):
            async with Client(stdio_client(server, errlog=complaints)) as client:
                tools = (await client.list_tools()).tools
        sizes = [len(tool.model_dump_json(by_alias=True, exclude_none=True).encode()) for tool in tools]
        return {tool.name: (size, tool.description or "") for tool, size in zip(tools, sizes, strict=True)}

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as complaints:
        try:
            return anyio.run(ask)
        except Exception as error:  # the SDK raises many kinds, and groups of them
            complaints.seek(0)
            cause = _last_line(complaints.read()) or (str(error) if isinstance(error, OSError) else "")
            raise ProbeFailed(f"The server does not answer a handshake. {cause}") from error


def deny_trial_edit(command: list[str], client: str) -> None:
    """Starts a task in a scratch project, and has the hook judge an edit that nobody approved."""
    with tempfile.TemporaryDirectory() as project:
        Path(project, ".arc").mkdir()  # or the task could land in a project above the temporary folder
        Project(project).new("Trial")
        payload = {
            "hook_event_name": named(client).before_tool,
            "cwd": project,
            "tool_name": named(client).edit_tools[0],
            "tool_input": {"file_path": "trial.py"},
        }
        try:
            done = subprocess.run(
                command,
                cwd=project,
                input=json.dumps(payload),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=PATIENCE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ProbeFailed(f"The hook does not answer. {error}") from error
    if done.returncode or '"deny"' not in done.stdout or "trial.py" not in done.stdout:
        raise ProbeFailed(f"The hook does not deny a trial edit. {_last_line(done.stderr)}")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
