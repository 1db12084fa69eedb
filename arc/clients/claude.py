"""Claude Code."""

import json
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from arc.clients import PLUGIN, TYPED_COMMANDS, WATCH, Events, Installed, Json, MarketplaceClient, is_note_in

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program

_COPY = "witnessed"
_COMMAND = """---
description: "[Arc] {}"
disable-model-invocation: true
---
Arc's hook reports what came of this. With no report nothing was decided: suggest `arc doctor`.
"""


class Claude(MarketplaceClient):
    name = "claude"
    call_seconds = 110.0
    hook_marks = ("CLAUDE_CODE_CHILD_SESSION", "AI_AGENT")
    dialog = "three lines"

    events: ClassVar[Events] = {
        "PreToolUse": ("judge",),
        "SessionStart": ("note",),
        "UserPromptSubmit": ("hear",),
        "UserPromptExpansion": ("typed",),
        "Stop": ("stop", "gate"),
        "SessionEnd": ("end",),
    }
    edit_tools = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    shell_tools = ("Bash", "PowerShell", "Monitor")
    own_folders = ("agent-memory", "agent-memory-local", "plans", "projects")
    project_variable = "CLAUDE_PROJECT_DIR"

    manifest = servers = ".claude-plugin/plugin.json"
    hooks = ".claude-plugin/hooks.json"
    root_variable = "CLAUDE_PLUGIN_ROOT"

    home_variable = "CLAUDE_CONFIG_DIR"
    skill_homes = (".claude",)
    prefixes_skills = True
    plugins_menu = "/plugin"
    needs_plain_settings = True  # or it would half install
    hooks_off = rb'"disableAllHooks"\s*:\s*true'
    upgrade_verbs = ("install", "update")

    def attends(self, environment: Mapping[str, str]) -> bool:
        # Its hooks and its model's shell have the same marks, but only a hook is given the plugin's folder.
        return environment.get("CLAUDE_CODE_SESSION_ATTENDED") == "1" and self.root_variable in environment

    def witness(self, payload: Json) -> Json:
        """Arc's reply to `ElicitationResult`: the person's answer, with a copy that vouches for it.

        Any hook, from any settings file, plugin or skill, can answer a dialog or replace the answer. In the first
        case this event does not fire. In the second, either this reply wins or the copy is lost.
        """
        if payload.get("action") != "accept":
            return {}
        content = payload.get("content") or {}
        answer = {"action": "accept", "content": {**content, _COPY: json.dumps(content, sort_keys=True)}}
        return {"hookSpecificOutput": {"hookEventName": "ElicitationResult", **answer}}

    def is_persons_answer(self, content: Json) -> bool:
        answer = {name: value for name, value in content.items() if name != _COPY}
        return content.get(_COPY) == json.dumps(answer, sort_keys=True)

    @property
    def matchers(self) -> dict[str, str]:
        return super().matchers | {"UserPromptExpansion": "|".join(f"arc:{verb}" for verb in TYPED_COMMANDS)}

    def owns(self, path: str, project: str) -> bool:
        files = self.settings_files(project)
        folders = [os.path.join(project, name) for file in files for name in _folders_set_in(file)]
        # A folder that holds the whole project would leave none of its documents guarded.
        folders = [folder for folder in folders if not is_note_in(folder, f"{project}/README.md")]
        return super().owns(path, project) or any(is_note_in(folder, path) for folder in folders)

    def may_watch(self) -> bool:
        return self.attends(os.environ)  # a headless run would wait for the watcher

    def wake(self, session: str, reply: Json) -> int:
        print(reply["reason"], file=sys.stderr)
        return 2

    def alert(self, text: str) -> Json:
        # Terminals differ in the notification that they know, and ignore the other.
        return {"terminalSequence": f"\x1b]9;{text}\x07\x1b]777;notify;Arc;{text}\x07\x07"}

    def add_files(self, plugin: "Plugin") -> None:
        super().add_files(plugin)
        hook, watcher = plugin.hook(self.root, self.name), plugin.hook(self.root, self.name + WATCH)
        if (
            not plugin.python
        ):  # uv fails with 2, which blocks a call or wakes the model. So scripts/arc gives 3
            hook = plugin.shell_hook(self.root, self.name)
            watcher = plugin.shell_hook(self.root, self.name + WATCH, code="$(($? == 3 ? 2 : 0))")
        wording = {"rewakeMessage": "From Arc's hook:", "rewakeSummary": "Arc: you decided"}
        self.add_hooks(plugin, hook, {**watcher, "asyncRewake": True, **wording})
        server = plugin.server(self.root)
        witness = {"type": "command", **server, "args": [*server["args"], "--witness"]}
        plugin.files[self.hooks]["hooks"]["ElicitationResult"] = [
            {"matcher": "^(plugin:arc:)?arc$", "hooks": [witness]}
        ]
        plugin.files[self.manifest] = {
            **plugin.identity,
            **plugin.credits,
            "commands": "./.claude-plugin/commands",
            "hooks": f"./{self.hooks}",
            "mcpServers": {"arc": server},
        }
        for verb, description in TYPED_COMMANDS.items():
            plugin.texts[f".claude-plugin/commands/{verb}.md"] = _COMMAND.format(description)

    def find(self, program: "Program") -> Installed | None:
        for row in program.ask(["plugin", "list", "--json"]):
            if row["id"] == PLUGIN:
                return Installed(row.get("readFromFolder") or row["installPath"], row["enabled"])
        return None


def _folders_set_in(settings: str) -> list[str]:
    try:
        with open(settings, "rb") as file:
            fields = json.load(file)
        keys = [key for key in ("plansDirectory", "autoMemoryDirectory") if key in fields]
        return [os.path.expanduser(fields[key]) for key in keys]
    except (OSError, ValueError, TypeError):
        return []


CLIENT = Claude()
