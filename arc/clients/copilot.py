"""Copilot CLI."""

import json
import os
from typing import TYPE_CHECKING, ClassVar

from arc.clients import MARKETPLACE, WATCH, Events, Installed, Json, MarketplaceClient

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program

# Its hooks cannot run in the background, and an extension can. A headless run loads none.
_EXTENSION = """import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { joinSession } from "@github/copilot-sdk/extension";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const [command, ...args] = %s.map((word) => word.replace(/^ROOT/, () => root));
const session = await joinSession({});
const wake = (_, reply) => reply.trim() && session.send({ prompt: JSON.parse(reply).reason });
session.on("session.idle", () => {
  const { stdin } = execFile(command, args, { maxBuffer: Infinity, windowsHide: true }, wake);
  const payload = { hook_event_name: "Stop", session_id: session.sessionId, cwd: process.cwd() };
  stdin.on("error", () => {}).end(JSON.stringify(payload));
});
"""


class Copilot(MarketplaceClient):
    name = "copilot"
    call_seconds = 570.0
    dialog = "whole"

    # It has no event after compaction, so it gets the note with each prompt.
    events: ClassVar[Events] = {
        "PreToolUse": ("judge",),
        "UserPromptSubmit": ("hear", "note"),
        "Stop": ("stop",),
    }
    edit_tools = ("Write", "Edit")
    shell_tools = ("Bash",)
    server_tools = ".+-.+"
    own_folders = ("session-state",)
    shows_only_the_reason = True
    project_variable = "CLAUDE_PROJECT_DIR"

    hooks = "com.github.copilot/hooks/hooks.json"

    home_variable = "COPILOT_HOME"
    skill_homes = (".agents", ".claude", ".github")
    needs_plain_settings = True  # or it would replace them, and drop their comments

    def context(self, event: str, text: str) -> Json:
        return {"additionalContext": text}

    def add_files(self, plugin: "Plugin") -> None:
        super().add_files(plugin)
        self.add_hooks(plugin, plugin.shell_hook(self.root, self.name))
        watcher = json.dumps([*plugin.command("ROOT"), "hook", self.name + WATCH])
        plugin.texts["com.github.copilot/extensions/arc/extension.mjs"] = _EXTENSION % watcher
        for name, text in plugin.agents.items():
            plugin.texts[f"com.github.copilot/agents/{name}.agent.md"] = text

    def find(self, program: "Program") -> Installed | None:
        copy = os.path.join(self.home(), "installed-plugins", MARKETPLACE, "arc")
        for row in program.ask(["plugin", "list", "--json"]):
            if (row["name"], row["marketplace"]) == ("arc", MARKETPLACE):
                return Installed(row["installedFrom"] if row["source"] == "live" else copy, row["enabled"])
        return None


CLIENT = Copilot()
