"""Gemini CLI."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from arc.clients.base import LAUNCHER, TYPED_COMMANDS, Client, Command, Events, Installed, Json
from arc.model.errors import ArcError

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program


class Gemini(Client):
    name = "gemini"
    marks = ("GEMINI_CLI",)

    # It has no event after compaction, so it gets the note with each prompt.
    # In a clone Claude Code reads this hooks file too, so it may hold only events that Claude Code lacks.
    events: ClassVar[Events] = {
        "BeforeTool": ("judge",),
        "BeforeAgent": ("typed", "note"),
        "AfterAgent": ("gate",),
    }
    edit_tools = ("write_file", "replace")
    shell_tools = ("run_shell_command",)
    project_variable = "GEMINI_PROJECT_DIR"

    manifest = servers = "gemini-extension.json"
    hooks = "hooks/hooks.json"
    root_variable = "extensionPath"

    skill_homes = (".agents", ".gemini")
    plugins_menu = "/extensions"
    hooks_off = rb'"hooksConfig"\s*:\s*\{[^{}]*("enabled"\s*:\s*false|"disabled"\s*:\s*\[[^]]*"arc")'

    def attends(self, environment: Mapping[str, str]) -> bool:
        return "GEMINI_SESSION_ID" in environment

    def verbatim(self, text: str) -> str:
        # It reads each line as Markdown, which would swallow the stars of `src/**`, and knows no code block.
        return "\n".join(map(_as_code_if_marked_up, text.split("\n")))

    def add_files(self, plugin: "Plugin") -> None:
        plugin.add_hooks(self)
        plugin.files[self.manifest] = {**plugin.identity, "mcpServers": {"arc": plugin.server(self)}}
        for verb, description in TYPED_COMMANDS.items():
            command = f'description = "[Arc] {description}"\nprompt = "/arc:{verb} {{{{args}}}}"\n'
            plugin.texts[f"commands/arc/{verb}.toml"] = command

    def hook_entry(self, plugin: "Plugin") -> Json:
        return {"name": "arc", **super().hook_entry(plugin)}  # or it signs each message with the command

    def home(self) -> str:
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")

    def find(self, program: "Program") -> Installed | None:
        if not os.path.exists(os.path.join(self.home(), "extensions/arc")):  # asking takes seconds
            return None
        for row in program.ask(["extensions", "list", "--output-format", "json"]):
            if row["name"] == "arc":
                return Installed(row["path"], row["isActive"])
        return None

    def adding(self, program: "Program", folder: str) -> list[Command]:
        found = self.find(program)
        if found and found.folder == folder:
            return []
        return [*_unlinking(found), ["extensions", "link", folder, "--consent"]]

    def removing(self, program: "Program") -> list[Command]:
        return _unlinking(self.find(program))

    def run(self, program: "Program", command: Command) -> None:
        if command[1] == "link":
            # `link --consent` would mark the current folder as trusted for good. So it runs in Arc's own.
            program.run(command, cwd=command[2], variables={"GEMINI_CLI_TRUST_WORKSPACE": "true"})
        else:
            program.run(command)


def _unlinking(found: Installed | None) -> list[Command]:
    if not found:
        return []
    if not os.path.isfile(os.path.join(found.folder, LAUNCHER)):
        raise ArcError(
            "name_taken",
            f"Another Gemini extension is named arc: {found.folder}.",
            "To replace it, first run: gemini extensions uninstall arc",
        )
    return [["extensions", "uninstall", "arc"]]


def _as_code_if_marked_up(line: str) -> str:
    if not re.search(r"[*_~<\[\\$]", line):
        return line
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}"
