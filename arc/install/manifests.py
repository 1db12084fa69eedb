"""The one source of the plugin's manifests, and of every file that only one client reads.

`python` is the interpreter that Arc is installed in. Where it is None the files are for a clone,
which reaches Arc through uv and the client's placeholder for the plugin's folder.
"""

import json
import os
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from arc import __version__
from arc.hook.payloads import EDIT_TOOLS, EVENTS, SHELL_TOOLS, TYPED_COMMANDS, before_tool
from arc.storage import bundle

MARKETPLACE = "arc-workflow"
LAUNCHER = "scripts/arc"

_SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"
_IDENTITY = {
    "name": "arc",
    "version": __version__,
    "description": "Takes a coding agent through plan, impl, verify and docs. You approve at each gate.",
}
_CREDITS = {
    "author": {"name": "Arc contributors"},
    "license": "MIT",
    "keywords": ["workflow", "plan", "approval"],
}
_TYPED_BODY = (
    "Arc's hook reports what came of this. With no report nothing was decided: suggest `arc doctor`."
)


@dataclass(frozen=True)
class Layout:
    """Where one client looks in a plugin's folder, and for skills outside it."""

    manifest: str = "plugin.json"
    servers: str = "mcp.json"
    hooks: str = ""
    root: str = "${PLUGIN_ROOT}"
    skill_homes: tuple[str, ...] = (".agents", ".claude", ".cursor", ".github", ".kiro")


STANDARD = Layout()
LAYOUTS = {
    "claude": Layout(
        manifest=".claude-plugin/plugin.json",
        servers=".claude-plugin/plugin.json",
        hooks=".claude-plugin/hooks.json",
        root="${CLAUDE_PLUGIN_ROOT}",
        skill_homes=(".claude",),
    ),
    "codex": Layout(hooks="com.openai/hooks.json", skill_homes=(".agents", ".codex")),
    "copilot": Layout(
        hooks="com.github.copilot/hooks/hooks.json", skill_homes=(".agents", ".claude", ".github")
    ),
    "gemini": Layout(
        manifest="gemini-extension.json",
        servers="gemini-extension.json",
        hooks="hooks/hooks.json",
        root="${extensionPath}",
        skill_homes=(".agents", ".gemini"),
    ),
}


def generate(clients: Iterable[str], python: str | None) -> dict[str, str]:
    """The text of each file by its path: those of the Agent Plugins standard, and those of `clients`."""
    clients = set(clients)
    manifest: dict[str, object] = {"$schema": f"{_SCHEMAS}/plugin.schema.json", **_IDENTITY, **_CREDITS}
    # The standard forbids an absolute `command`, and Codex drops such a server without a word.
    launcher = f"./{LAUNCHER}.cmd" if os.name == "nt" else f"./{LAUNCHER}"
    server = {"command": launcher, "args": ["mcp"]} if python else _server(STANDARD.root, None)
    documents: dict[str, object] = {
        "plugin.json": manifest,
        "mcp.json": {
            "$schema": f"{_SCHEMAS}/mcp.schema.json",
            "mcpServers": {"arc": {"type": "stdio", **server}},
        },
        **{LAYOUTS[client].hooks: _hooks(client, python) for client in clients},
    }
    texts = _launchers(python) if python else {}

    if clients - {"gemini"}:
        documents[".claude-plugin/marketplace.json"] = {
            "name": MARKETPLACE,
            "description": _IDENTITY["description"],
            "owner": _CREDITS["author"],
            "plugins": [{"name": "arc", "source": "./", "description": _IDENTITY["description"]}],
        }
    if "claude" in clients:
        layout = LAYOUTS["claude"]
        documents[layout.manifest] = {
            **_IDENTITY,
            **_CREDITS,
            "commands": "./.claude-plugin/commands",
            "hooks": f"./{layout.hooks}",
            "mcpServers": {"arc": _server(layout.root, python)},
        }
        for verb, description in TYPED_COMMANDS.items():
            texts[f".claude-plugin/commands/{verb}.md"] = (
                f'---\ndescription: "[Arc] {description}"\ndisable-model-invocation: true\n---\n{_TYPED_BODY}\n'
            )
    if "codex" in clients:
        manifest["extensions"] = {"com.openai": {"hooks": f"./{LAYOUTS['codex'].hooks}"}}
    if "copilot" in clients:
        for agent in sorted(Path(bundle.ROOT, "agents").glob("*.md")):
            texts[f"com.github.copilot/agents/{agent.stem}.agent.md"] = agent.read_text("utf-8")
    if "gemini" in clients:
        layout = LAYOUTS["gemini"]
        documents[layout.manifest] = {**_IDENTITY, "mcpServers": {"arc": _server(layout.root, python)}}
        for verb, description in TYPED_COMMANDS.items():
            prompt = json.dumps(f"/arc:{verb} {{{{args}}}}")
            texts[f"commands/arc/{verb}.toml"] = f'description = "[Arc] {description}"\nprompt = {prompt}\n'

    return texts | {
        path: json.dumps(value, indent=2, ensure_ascii=False) + "\n" for path, value in documents.items()
    }


def _command(root: str, python: str | None) -> list[str]:
    if python:
        # -P keeps the current folder off sys.path, or a project's own json.py would run inside the hook.
        return [python, "-P", "-m", "arc"]
    # --no-config keeps a project's .python-version or uv.toml from choosing the interpreter.
    return ["uv", "run", "--quiet", "--no-config", "--script", f"{root}/{LAUNCHER}"]


def _server(root: str, python: str | None) -> dict[str, object]:
    command, *args = _command(root, python)
    return {"command": command, "args": [*args, "mcp"]}


def _hooks(client: str, python: str | None) -> dict[str, object]:
    layout = LAYOUTS[client]
    *words, last = _command(layout.root, python)
    # Double quotes, because some clients leave the placeholder for the shell to expand.
    command = shlex.join([*words, last]) if python else " ".join([*words, f'"{last}"'])
    label = {"name": "arc"} if client == "gemini" else {}  # or Gemini signs each message with the command
    run = {"hooks": [{**label, "type": "command", "command": f"{command} hook {client}"}]}
    matchers = {
        before_tool(client): "|".join([*EDIT_TOOLS[client], *SHELL_TOOLS[client]]),
        "UserPromptExpansion": "|".join(f"arc:{verb}" for verb in TYPED_COMMANDS),
    }
    groups = {e: [{"matcher": f"^({matchers[e]})$", **run} if e in matchers else run] for e in EVENTS[client]}
    return {"hooks": groups}


def _launchers(python: str) -> dict[str, str]:
    launchers = {LAUNCHER: f'#!/bin/sh\nexec {shlex.join(_command("", python))} "$@"\n'}
    if os.name == "nt":
        launchers[f"{LAUNCHER}.cmd"] = f"@{subprocess.list2cmdline(_command('', python))} %*\n"
    return launchers
