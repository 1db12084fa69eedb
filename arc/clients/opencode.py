"""OpenCode. It runs no hook commands itself: its plugin, opencode.js, runs them."""

import json
import os
import re
from typing import TYPE_CHECKING, ClassVar

from arc.clients import WATCH, Client, Events, Installed, Json
from arc.rules.errors import ArcError

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program, Step

_SCRIPT = "arc/clients/opencode.js"
_POINTER = 'export {{ default }} from {}; // written by "arc install"\n'


class OpenCode(Client):
    name = "opencode"
    call_seconds = 570.0

    events: ClassVar[Events] = {
        "tool.execute.before": ("judge",),
        "chat.message": ("hear", "note"),
        "session.idle": ("stop",),
    }
    edit_tools = ("write", "edit", "apply_patch")
    shell_tools = ("bash",)
    server_tools = ".+_.+"
    own_folders = ("plans",)
    shows_only_the_reason = True

    manifest = servers = hooks = "package.json"
    skill_homes = (".agents", ".claude", ".opencode")

    def alert(self, text: str) -> Json:
        return {"toast": text}

    def add_files(self, plugin: "Plugin") -> None:
        plugin.files[self.manifest] = {
            **plugin.identity,
            "name": "arc-workflow",
            "private": True,
            "type": "module",
            "main": _SCRIPT,
            "mcpServers": {"arc": plugin.server(self.root)},
        }
        self.add_hooks(plugin, plugin.hook(self.root, self.name), plugin.hook(self.root, self.name + WATCH))
        if plugin.python:  # a clone has it already
            with open(os.path.join(os.path.dirname(__file__), "opencode.js"), encoding="utf-8") as script:
                plugin.texts[_SCRIPT] = script.read()

    def home(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), self.name)

    # It has no command that removes a plugin from its settings. So Arc leaves those alone, and puts one
    # line in the folder from which it loads every script.

    def find(self, program: "Program") -> Installed | None:
        if not os.path.lexists(self._pointer):
            return None
        with open(self._pointer, "rb") as pointer:
            script = re.search(rb'from (".*"); // written by "arc install"', pointer.read())
        if not script:
            message = f"{self._pointer} exists, and `arc install` did not write it."
            raise ArcError("name_taken", message, "Move or rename it, and run this again.")
        return Installed(json.loads(script[1]).removesuffix(f"/{_SCRIPT}"), enabled=True)

    def adding(self, program: "Program", folder: str) -> "list[Step]":
        def write() -> None:
            os.makedirs(os.path.dirname(self._pointer), exist_ok=True)
            with open(self._pointer, "w", encoding="utf-8") as pointer:
                pointer.write(_POINTER.format(json.dumps(f"{folder}/{_SCRIPT}")))

        found = self.find(program)
        return [] if found and found.folder == folder else [(f"write {self._pointer}", write)]

    def removing(self, program: "Program") -> "list[Step]":
        return [(f"remove {self._pointer}", lambda: os.remove(self._pointer))] if self.find(program) else []

    @property
    def _pointer(self) -> str:
        return os.path.join(self.home(), "plugins", "arc.js")


CLIENT = OpenCode()
