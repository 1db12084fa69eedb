"""Gemini CLI."""

import os
import re
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from arc.clients import TYPED_COMMANDS, Client, Events, Installed, Json, is_note_in
from arc.rules.errors import ArcError

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program, Step

_FOLDERS_SEARCHED = 1_000  # it searches 50, but leaves out all that git ignores
_NOT_SEARCHED = (".git", ".venv", "node_modules")


class Gemini(Client):
    name = "gemini"
    call_seconds = 570.0

    # It has no event after compaction, so it gets the note with each prompt.
    # In a clone Claude Code reads this hooks file too, so it may hold only events that Claude Code lacks.
    events: ClassVar[Events] = {
        "BeforeTool": ("judge",),
        "BeforeAgent": ("typed", "hear", "note"),
        "AfterAgent": ("stop", "gate"),
    }
    edit_tools = ("write_file", "replace")
    shell_tools = ("run_shell_command",)
    server_tools = "mcp_.+"
    own_folders = ("plans", "tmp")
    project_variable = "GEMINI_PROJECT_DIR"

    manifest = servers = "gemini-extension.json"
    hooks = "hooks/hooks.json"
    root_variable = "extensionPath"

    skill_homes = (".agents", ".gemini")
    plugins_menu = "/extensions"
    hooks_off = rb'"hooksConfig"\s*:\s*\{[^{}]*("enabled"\s*:\s*false|"disabled"\s*:\s*\[[^]]*"arc")'

    def attends(self, environment: Mapping[str, str]) -> bool:
        return "GEMINI_SESSION_ID" in environment

    def files_meant(self, name: str, tool_input: Json, cwd: str) -> list[str]:
        """It drops the @ of a mention, and `replace` looks for a name that is not where it was said to be."""
        first = re.split(r"[/\\]", name)[0]
        if name.startswith("@") and not os.path.exists(os.path.join(cwd, first)):
            name = name[1:].lstrip("/\\")
        [path] = super().files_meant(name, tool_input, cwd)
        if os.path.isabs(name) or os.path.exists(path) or not tool_input.get("old_string"):
            return [path]
        return _files_ending_in(name, cwd) or [path]

    def owns(self, path: str, project: str) -> bool:
        plans = os.environ.get("GEMINI_PLANS_DIR")
        if plans and is_note_in(plans, path) and not is_note_in(plans, f"{project}/README.md"):
            return True
        return super().owns(path, project)

    def redirection(self, tool_input: Json, cwd: str) -> Json | None:
        """In plan mode `plan.md` means a file in its plans folder, but a hook is not told the mode."""
        plans, name = os.environ.get("GEMINI_PLANS_DIR"), tool_input.get("file_path", "")
        if not plans or not re.fullmatch(r"(\./)?(plans/)?[\w-]+\.md", name):
            return None
        plan = os.path.normpath(os.path.join(plans, name))
        is_new = "content" in tool_input and not os.path.lexists(os.path.join(cwd, name))
        if not self.owns(plan, cwd) or not (is_new or os.path.exists(plan)):
            return None
        turned = tool_input | {"file_path": plan}
        return {"hookSpecificOutput": {"hookEventName": self.before_tool, "tool_input": turned}}

    def verbatim(self, text: str) -> str:
        # It reads each line as Markdown, which would swallow the stars of `src/**`, and knows no code block.
        return "\n".join(map(_as_code_if_marked_up, text.split("\n")))

    def add_files(self, plugin: "Plugin") -> None:
        # Without a name it signs each message with the command.
        self.add_hooks(plugin, {"name": "arc", **plugin.shell_hook(self.root, self.name)})
        plugin.files[self.manifest] = {**plugin.identity, "mcpServers": {"arc": plugin.server(self.root)}}
        for verb, description in TYPED_COMMANDS.items():
            command = f'description = "[Arc] {description}"\nprompt = "/arc:{verb} {{{{args}}}}"\n'
            plugin.texts[f"commands/arc/{verb}.toml"] = command

    def home(self) -> str:
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")

    def find(self, program: "Program") -> Installed | None:
        if not os.path.exists(os.path.join(self.home(), "extensions/arc")):  # asking takes seconds
            return None
        for row in program.ask(["extensions", "list", "--output-format", "json"]):
            if row["name"] == "arc":
                return Installed(row["path"], row["isActive"])
        return None

    def adding(self, program: "Program", folder: str) -> "list[Step]":
        found = self.find(program)
        if found and found.folder == folder:
            return []
        # `link --consent` would mark the current folder as trusted for good. So it runs in Arc's own.
        link = program.step(
            "extensions", "link", folder, "--consent", cwd=folder, GEMINI_CLI_TRUST_WORKSPACE="true"
        )
        return [*_unlinking(program, found), link]

    def removing(self, program: "Program") -> "list[Step]":
        return _unlinking(program, self.find(program))


def _files_ending_in(name: str, cwd: str) -> list[str]:
    ending, found, folders = os.path.normpath(name), [], [cwd]
    for folder in islice(folders, _FOLDERS_SEARCHED):  # grows as it is read, so the nearest come first
        _, inner, files = next(os.walk(folder), (folder, [], []))
        folders += [os.path.join(folder, name) for name in inner if name not in _NOT_SEARCHED]
        paths = [os.path.join(folder, file) for file in files if file == os.path.basename(ending)]
        found += [path for path in paths if path.endswith(ending)]
    return found


def _unlinking(program: "Program", found: Installed | None) -> "list[Step]":
    if not found:
        return []
    if not os.path.isfile(os.path.join(found.folder, "scripts", "arc")):
        raise ArcError(
            "name_taken",
            f"Another Gemini extension is named arc: {found.folder}.",
            "To replace it, first run: gemini extensions uninstall arc",
        )
    return [program.step("extensions", "uninstall", "arc")]


def _as_code_if_marked_up(line: str) -> str:
    if not re.search(r"[*_~<\[\\$]", line):
        return line
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}"


CLIENT = Gemini()
