"""Codex."""

import os
from typing import TYPE_CHECKING, ClassVar

from arc import __version__
from arc.clients import MARKETPLACE, PLUGIN, WATCH, Events, Installed, Json, MarketplaceClient

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program


class Codex(MarketplaceClient):
    name = "codex"
    call_seconds = 280.0
    skill_prefix = "$arc:"
    dialog = "what fits"

    events: ClassVar[Events] = {
        "PreToolUse": ("judge",),
        "SessionStart": ("note",),
        "UserPromptSubmit": ("hear",),
        "Stop": ("stop",),
    }
    edit_tools = ("apply_patch",)
    shell_tools = ("Bash",)

    hooks = "com.openai/hooks.json"

    home_variable = "CODEX_HOME"
    skill_homes = (".agents", ".codex")
    prefixes_skills = True
    how_to_trust = "Start Codex, type /hooks, and trust Arc's hooks. It asks again after each upgrade."
    first_step = (
        "Start Codex, trust Arc's hooks when it asks (until then no edit is denied), and type $arc:plan."
    )
    install_verb = "add"
    uninstall_verb = "remove"
    upgrade_verbs = ("add",)

    def wake(self, session: str, reply: Json) -> int:
        from arc.clients.program import Program

        Program(self.name).run(["queue", "--thread", session, "--message", reply["reason"]])
        return 0

    def add_files(self, plugin: "Plugin") -> None:
        super().add_files(plugin)
        watcher = {**plugin.shell_hook(self.root, self.name + WATCH), "async": True}
        self.add_hooks(plugin, plugin.shell_hook(self.root, self.name), watcher)
        plugin.files[self.manifest]["extensions"] = {"com.openai": {"hooks": f"./{self.hooks}"}}

    def find(self, program: "Program") -> Installed | None:
        for row in program.ask(["plugin", "list", "--json"])["installed"]:
            if row["pluginId"] == PLUGIN:
                copy = os.path.join(self.home(), "plugins/cache", MARKETPLACE, "arc", row["version"])
                return Installed(copy, row["enabled"])
        return None

    def marketplaces(self, program: "Program") -> list[Json]:
        return list(program.ask(["plugin", "marketplace", "list", "--json"])["marketplaces"])

    def trusts_hooks(self, program: "Program") -> bool:
        """Only its app server can tell."""
        introduction = {"clientInfo": {"name": "arc", "version": __version__}}
        messages: list[Json] = [
            {"id": 1, "method": "initialize", "params": introduction},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [os.getcwd()]}},
        ]
        listed = program.call(["app-server"], messages)["data"][0]["hooks"]
        ours = [hook for hook in listed if hook["pluginId"] == PLUGIN]
        return bool(ours) and all(h["enabled"] and h["trustStatus"] in ("trusted", "managed") for h in ours)


CLIENT = Codex()
