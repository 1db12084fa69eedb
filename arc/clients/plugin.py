"""The generated files of a plugin's folder: those of the Agent Plugins standard, and what clients add."""

import json
import os
import re
import shlex
import shutil
import subprocess
from typing import Any

from arc import __version__

Json = dict[str, Any]
LAUNCHER = "scripts/arc"
WINDOWS = os.name == "nt"
_SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"


class Plugin:
    """`python` is the interpreter that Arc is installed in.

    Where it is None the files are for a clone, which reaches Arc through uv and `root`: the client's
    placeholder for the plugin's folder.
    """

    def __init__(self, python: str | None, agents: dict[str, str]) -> None:
        self.python = python
        self.agents = agents
        self.identity: Json = {
            "name": "arc",
            "version": __version__,
            "description": "Takes a coding agent through plan, impl, verify and docs. You approve at each gate.",
        }
        self.credits: Json = {
            "author": {"name": "Arc contributors"},
            "license": "MIT",
            "keywords": ["workflow", "plan", "approval"],
        }
        self.texts: dict[str, str] = {}
        server = self._add_launcher() if python else self.server("${PLUGIN_ROOT}")
        self.files: dict[str, Json] = {
            "plugin.json": {"$schema": f"{_SCHEMAS}/plugin.schema.json", **self.identity, **self.credits},
            "mcp.json": {
                "$schema": f"{_SCHEMAS}/mcp.schema.json",
                "mcpServers": {"arc": {"type": "stdio", **server}},
            },
        }

    def contents(self) -> dict[str, str]:
        documents = {
            name: json.dumps(file, indent=2, ensure_ascii=False) for name, file in self.files.items()
        }
        return self.texts | {name: f"{text}\n" for name, text in documents.items()}

    def command(self, root: str) -> list[str]:
        """What runs Arc."""
        if self.python:
            # -P keeps the current folder off sys.path, or a project's own json.py would run inside the hook.
            return [self.python, "-P", "-m", "arc"]
        # --no-config keeps a project's .python-version or uv.toml from choosing the interpreter.
        return ["uv", "run", "--quiet", "--no-config", "--script", f"{root}/{LAUNCHER}"]

    def server(self, root: str) -> Json:
        command, *args = self.command(root)
        return {"command": command, "args": [*args, "mcp"]}

    def hook(self, root: str, client: str) -> Json:
        """For a client that can run it with no shell."""
        command, *args = self.command(root)
        return {"command": command, "args": [*args, "hook", client]}

    def shell_hook(self, root: str, client: str, code: str = "0") -> Json:
        """For a client that runs it in a POSIX shell, or on Windows in PowerShell.

        Clients take some exit codes for a denial, so with uv or Python gone no project could be edited.
        """
        program, *words, last = self.command(root)
        if not self.python:
            last = f'"{last}"'  # both shells read this, and the placeholder may be left for them to expand
        elif WINDOWS:
            program = "& '" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", program) + "'"  # each of these ends a string
        else:
            program = shlex.quote(program)
        return {"command": " ".join([program, *words, last, "hook", f"{client}; exit {code}"])}

    def _add_launcher(self) -> Json:
        """The standard forbids an absolute `command`, and Codex drops such a server without a word."""
        self.texts[LAUNCHER] = f'#!/bin/sh\nexec {shlex.join(self.command(""))} "$@"\n'
        if not WINDOWS:
            return {"command": f"./{LAUNCHER}", "args": ["mcp"]}
        # cmd reads the file in the console's code page, and chcp would swallow the server's input.
        line = subprocess.list2cmdline(self.command("")).replace("%", "%%")
        self.texts[f"{LAUNCHER}.cmd"] = f"@chcp 65001 >nul <nul\r\n@{line} %*\r\n"
        return {"command": f"./{LAUNCHER}.cmd", "args": ["mcp"]}


def hook_words(hook: Json) -> list[str]:
    """What a client starts for an entry of its hooks file."""
    if "args" in hook:
        return [hook["command"], *hook["args"]]
    if WINDOWS:
        powershell = shutil.which("pwsh") or "powershell"
        return [powershell, "-NoProfile", "-NonInteractive", "-Command", hook["command"]]
    return [shutil.which("bash") or "/bin/sh", "-c", hook["command"]]
