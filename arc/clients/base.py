"""The interface of a client. Its defaults describe any client that follows the Agent Plugins standard."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program


Json = dict[str, Any]
Step = tuple[str, Callable[[], object]]
"""One act of installing: how to name it to the user, and how to do it."""
# judge: allow or deny a tool call    note: tell the model where the task stands
# typed: obey a typed /arc: command   gate: show the person what waits for them
Job = Literal["judge", "note", "typed", "gate"]
Events = Mapping[str, tuple[Job, ...]]

LAUNCHER = "scripts/arc"
TYPED_COMMANDS = {
    "approve": "Approve what waits at the gate. Takes --through PHASE and --waive WHY",
    "reject": "Send it back, and say why",
    "pause": "Work without Arc for a while",
    "drop": "Abandon the task",
}


def is_note_in(folder: str, path: str) -> bool:
    """Only Markdown counts, and `path` as the file that it leads to, so that no code hides there."""
    real = os.path.realpath(path)
    inside = real.startswith(os.path.join(os.path.abspath(folder), ""))
    return inside and real.endswith(".md") and ".arc" not in real.casefold().split(os.sep)


class Installed:
    def __init__(self, folder: str, enabled: bool) -> None:
        self.folder = folder
        self.enabled = enabled


class Client:
    name = "other"
    """Also its command, and what a task's history records."""

    # The person and the model

    marks: tuple[str, ...] = ("CURSOR_AGENT", "QWEN_CODE", "AMP_CURRENT_THREAD_ID", "AI_AGENT")
    """The variables that it sets in its model's shell, and not in a terminal of the person's."""
    hook_marks: tuple[str, ...] = ()
    """The marks that its hooks are given too."""
    skill_prefix = "/arc:"
    dialog: Literal["whole", "three lines", "what fits"] | None = None
    """How much of a question its dialog shows. With "what fits", it does not say that it dropped the rest."""
    call_seconds = 50.0
    """How long a tool call may wait for checks. Most MCP libraries give up after 60, and each answer costs a turn."""
    longest_message = 9_000
    """The characters that a hook can show the person. Claude Code cuts at 10,000."""

    @property
    def has_typed_commands(self) -> bool:
        return any("typed" in jobs for jobs in self.events.values())

    def attends(self, environment: Mapping[str, str]) -> bool:
        """Did the client itself start this hook, in a session that a person started?"""
        return False

    # The hook

    events: ClassVar[Events] = {}
    """The jobs of each event. The first event comes before a tool call."""
    edit_tools: tuple[str, ...] = ()
    shell_tools: tuple[str, ...] = ()
    server_tools = "mcp__.+"
    """A pattern for its names for the tools of MCP servers."""
    own_folders: tuple[str, ...] = ()
    """Where it keeps its own plans and memory, in its folder at home or in a project."""
    shows_only_the_reason = False
    """If so, the person sees nothing of a denial but what the model is told."""
    project_variable = ""
    """Names the session's project, wherever the model has gone with `cd`."""

    @property
    def before_tool(self) -> str:
        return next(iter(self.events))

    @property
    def matchers(self) -> dict[str, str]:
        """By event, a pattern for the tools or commands that the hook is to be run for."""
        return {self.before_tool: "|".join([*self.edit_tools, *self.shell_tools, self.server_tools])}

    def files_meant(self, name: str, tool_input: Json, cwd: str) -> list[str]:
        """The absolute path of each file that an edit tool may take this name for."""
        return [os.path.join(cwd, os.path.expanduser(name))]

    def owns(self, path: str, project: str) -> bool:
        """Is this one of its own plan or memory files, which are no part of the project's work?"""
        homes = (os.path.realpath(self.home()), os.path.join(project, f".{self.name}"))
        return any(is_note_in(os.path.join(home, name), path) for home in homes for name in self.own_folders)

    def redirection(self, tool_input: Json, cwd: str) -> Json | None:
        """In place of a denial: a reply that turns the call to a file of its own, if that may be meant."""
        return None

    def denial(self, reason: str, to_person: str) -> Json:
        if self.shows_only_the_reason:
            reason += f" (For the person: {to_person})"
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {
            "decision": "block",
            "reason": reason,
            "hookSpecificOutput": {"hookEventName": self.before_tool, **decision},
            "systemMessage": self.verbatim(to_person),
        }

    def context(self, event: str, text: str) -> Json:
        """A reply that only the model reads."""
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def verbatim(self, text: str) -> str:
        """What to send, so that the person sees exactly `text`."""
        return text

    # The plugin's folder

    manifest = "plugin.json"
    servers = "mcp.json"
    hooks = ""
    root_variable = "PLUGIN_ROOT"
    """Stands for the plugin's folder in those three files."""

    @property
    def root(self) -> str:
        return f"${{{self.root_variable}}}"

    def add_files(self, plugin: "Plugin") -> None:
        """Adds the files that this client reads besides the standard's."""

    # Installing

    home_variable = ""
    skill_homes: tuple[str, ...] = (".agents", ".claude", ".cursor", ".github", ".kiro")
    """The folders, at home and in a project, whose skills it loads."""
    prefixes_skills = False
    """If so, a skill of the user's may have the same name as one of Arc's."""
    plugins_menu = "/plugins"
    needs_plain_settings = False
    """If so, its plugin commands harm a settings.json that is not plain JSON."""
    hooks_off: bytes | None = None
    """A pattern for the setting that turns Arc's hooks off. Not parsed, as settings may hold comments."""
    how_to_trust = ""

    @property
    def first_step(self) -> str:
        return f"Start a new {self.name} session, and type {self.skill_prefix}plan."

    def home(self) -> str:
        return os.environ.get(self.home_variable) or os.path.expanduser(f"~/.{self.name}")

    def find(self, program: "Program") -> Installed | None:
        """The folder that it loads Arc from."""
        raise NotImplementedError

    def adding(self, program: "Program", folder: str) -> list[Step]:
        """The steps that make it load `folder`. An earlier install there keeps its settings."""
        raise NotImplementedError

    def removing(self, program: "Program") -> list[Step]:
        """The steps that undo as much of an install, by either route, as is there."""
        raise NotImplementedError

    def trusts_hooks(self, program: "Program") -> bool:
        """Asked only of a client that has `how_to_trust`."""
        return True


MARKETPLACE = "arc-workflow"
PLUGIN = f"arc@{MARKETPLACE}"


class MarketplaceClient(Client):
    install_verb = "install"
    uninstall_verb = "uninstall"
    upgrade_verbs: tuple[str, ...] = ("install",)

    def add_files(self, plugin: "Plugin") -> None:
        description = plugin.identity["description"]
        plugin.files[".claude-plugin/marketplace.json"] = {
            "name": MARKETPLACE,
            "description": description,
            "owner": plugin.credits["author"],
            "plugins": [{"name": "arc", "source": "./", "description": description}],
        }

    def adding(self, program: "Program", folder: str) -> list[Step]:
        marketplace = self._ours(program)
        # Each client has its own key for the source, and Copilot puts a label before it.
        if any(str(value).removeprefix("Local: ") == folder for value in marketplace.values()):
            return [program.step("plugin", verb, PLUGIN) for verb in self.upgrade_verbs]
        other_route = self.removing(program) if marketplace else []
        add = program.step("plugin", "marketplace", "add", folder)
        return [*other_route, add, program.step("plugin", self.install_verb, PLUGIN)]

    def removing(self, program: "Program") -> list[Step]:
        steps = []
        if self.find(program):
            steps.append(program.step("plugin", self.uninstall_verb, PLUGIN))
        if self._ours(program):
            steps.append(program.step("plugin", "marketplace", "remove", MARKETPLACE))
        return steps

    def marketplaces(self, program: "Program") -> list[Json]:
        return list(program.ask(["plugin", "marketplace", "list", "--json"]))

    def _ours(self, program: "Program") -> Json:
        return next((row for row in self.marketplaces(program) if row["name"] == MARKETPLACE), {})
