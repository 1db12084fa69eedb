"""What Arc knows of each agent client, and how it tells a person from an agent.

A client has a module of its name, whose `CLIENT` describes it. It is loaded when it is asked for.
"""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from typing import IO, TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from arc.rules.text import printable

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program, Step

Json = dict[str, Any]
Job = Literal[
    "judge",  # allow or deny a tool call
    "note",  # tell the model where the task stands
    "hear",  # take in the person's prompt
    "typed",  # obey a typed /arc: command
    "gate",  # show the person what waits for them
    "stop",  # send the agent on
    "end",  # the session is over
]
Events = Mapping[str, tuple[Job, ...]]

# The variables that each client sets in its model's shell, and not in a terminal of the person's.
_MARKS = {
    "claude": ("CLAUDE_CODE_CHILD_SESSION",),  # its editor extensions set CLAUDECODE for the person too
    "codex": ("CODEX_THREAD_ID", "CODEX_SANDBOX"),
    "copilot": ("COPILOT_CLI",),
    "gemini": ("GEMINI_CLI",),
    "opencode": ("OPENCODE",),
    "other": ("CURSOR_AGENT", "QWEN_CODE", "AMP_CURRENT_THREAD_ID", "AI_AGENT"),
}
SESSIONS = ".arc/local/sessions.json"
"""By task, the session that works on it."""
WATCH = ":watch"
"""After a client's name: the hook waits for a decision, in the background."""
WATCH_SECONDS = 7 * 24 * 3600
MARKETPLACE = "arc-workflow"
PLUGIN = f"arc@{MARKETPLACE}"
TYPED_COMMANDS = {
    "approve": "Approve what waits at the gate. Takes --through done, --choose Q1=2, -m TEXT, --then pr",
    "reject": "Send it back, and say why",
    "pause": "Work without Arc for a while",
    "drop": "Abandon the task",
}


class Installed(NamedTuple):
    folder: str
    enabled: bool


class Client:
    """Its defaults describe any client that follows the Agent Plugins standard."""

    name = "other"
    """Also its command, and what a task's history records."""

    # The person and the model

    hook_marks: tuple[str, ...] = ()
    """The marks that its hooks are given too."""
    skill_prefix = "/arc:"
    dialog: Literal["whole", "three lines", "what fits"] | None = None
    """How much of a question its dialog shows. With "what fits", it does not say that it dropped the rest."""
    answers_dialogs = True
    """The server clears it while its latest dialog came back with no answer, as from a client on autopilot."""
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

    def is_persons_answer(self, content: Json) -> bool:
        """Is this what the person filled in to a dialog?"""
        return True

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
            **self.message(to_person),
        }

    def context(self, event: str, text: str) -> Json:
        """A reply that only the model reads."""
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def message(self, text: str) -> Json:
        """A reply that only the person reads."""
        return {"systemMessage": self.verbatim(printable(text))}

    def refusal(self, text: str) -> Json:
        """For the person, in place of sending their prompt to the model."""
        return {"continue": False, "stopReason": self.verbatim(printable(text))}

    def alert(self, text: str) -> Json:
        """A reply that raises its own notification, if a hook can."""
        return {}

    def may_watch(self) -> bool:
        return True

    def wake(self, session: str, reply: Json) -> int:
        """Passes on what the watcher has for an idle session, and returns the watcher's exit code."""
        print(json.dumps(reply))  # for Arc's script in the client, which started it
        return 0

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

    def add_hooks(self, plugin: "Plugin", hook: Json, watcher: Json | None = None) -> None:
        groups: Json = {}
        for event in self.events:
            matcher = {"matcher": f"^({self.matchers[event]})$"} if event in self.matchers else {}
            groups[event] = [{**matcher, "hooks": [{"type": "command", **hook}]}]
            if watcher and "stop" in self.events[event]:
                groups[event][0]["hooks"].append({"type": "command", "timeout": WATCH_SECONDS, **watcher})
        plugin.files.setdefault(self.hooks, {})["hooks"] = groups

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

    def settings_files(self, project: str) -> list[str]:
        local = os.path.join(project, f".{self.name}", "settings")
        return [os.path.join(self.home(), "settings.json"), f"{local}.json", f"{local}.local.json"]

    def find(self, program: "Program") -> Installed | None:
        """The folder that it loads Arc from."""
        raise NotImplementedError

    def adding(self, program: "Program", folder: str) -> "list[Step]":
        """The steps that make it load `folder`. An earlier install there keeps its settings."""
        raise NotImplementedError

    def removing(self, program: "Program") -> "list[Step]":
        """The steps that undo as much of an install, by either route, as is there."""
        raise NotImplementedError

    def trusts_hooks(self, program: "Program") -> bool:
        """Asked only of a client that has `how_to_trust`."""
        return True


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

    def adding(self, program: "Program", folder: str) -> "list[Step]":
        marketplace = self._ours(program)
        # Each client has its own key for the source, and Copilot puts a label before it.
        if any(str(value).removeprefix("Local: ") == folder for value in marketplace.values()):
            return [program.step("plugin", verb, PLUGIN) for verb in self.upgrade_verbs]
        other_route = self.removing(program) if marketplace else []
        add = program.step("plugin", "marketplace", "add", folder)
        return [*other_route, add, program.step("plugin", self.install_verb, PLUGIN)]

    def removing(self, program: "Program") -> "list[Step]":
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


class _Clients(Mapping[str, Client]):
    def __getitem__(self, name: str) -> Client:
        if name not in _MARKS or name == OTHER.name:
            raise KeyError(name)
        client: Client = __import__(f"{__name__}.{name}", fromlist=["CLIENT"]).CLIENT
        return client

    def __iter__(self) -> Iterator[str]:
        return (name for name in _MARKS if name != OTHER.name)

    def __len__(self) -> int:
        return len(_MARKS) - 1


CLIENTS = _Clients()
OTHER = Client()


def named(name: str | None) -> Client:
    """The client of this name, or else one of which Arc knows only that it follows the standards."""
    return CLIENTS.get(name or "", OTHER)


def agent_in(environment: Mapping[str, str]) -> str | None:
    """The client whose model runs this process, or None if it may be a person."""
    return next(iter(_marks_in(environment).values()), None)


def agent_mark(environment: Mapping[str, str]) -> str | None:
    """The variable by which `agent_in` can tell."""
    return next(iter(_marks_in(environment)), None)


def _marks_in(environment: Mapping[str, str]) -> dict[str, str]:
    return {mark: name for name, marks in _MARKS.items() for mark in marks if environment.get(mark)}


def attends(client: str, environment: Mapping[str, str]) -> bool:
    """Did the client itself start this hook, in a session that no model started?"""
    own = named(client).hook_marks
    return named(client).attends(environment) and all(mark in own for mark in _marks_in(environment))


def is_terminal(stream: IO[str] | None) -> bool:
    """Windows calls every character device a terminal, NUL too. Only a console has a mode."""
    if stream is None or not stream.isatty():
        return False
    if sys.platform != "win32":
        return True

    import ctypes
    import msvcrt

    handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
    return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))


def client_named(name: str) -> str:
    """The client that introduced itself to the MCP server by this name."""
    return next((client for client in CLIENTS if client in name.lower()), OTHER.name)


def ways_to_approve(client: str, task_id: str) -> str:
    typed = "type /arc:approve here, or " if named(client).has_typed_commands else ""
    dialog = (
        "ask for the `submit` tool's dialog, or "
        if named(client).dialog and named(client).answers_dialogs
        else ""
    )
    return f"They can {typed}{dialog}run `arc approve {task_id}` or `arc review` in a terminal of their own."


def way_to_run(verb: str, client: str | None) -> str:
    typed = f"type /arc:{verb} in the chat, or " if named(client).has_typed_commands else ""
    return f"The person can {typed}run `arc {verb}` in a terminal of their own."


def after_decision(sessions: Json, task_id: str) -> str:
    """For the person who decided outside the chat. `sessions` is what SESSIONS holds."""
    if sessions.get(task_id, {}).get("watcher"):
        return (
            f"The agent goes on by itself. If you have closed its session, tell a new one: resume {task_id}"
        )
    return f"If the agent shows Arc's dialog, press Esc there. If it is idle, type: resume Arc task {task_id}"


def ways_around(client: str, arc: str) -> str:
    """For the person whose agent was just denied an edit. `arc` is the command that runs Arc."""
    do = f"{named(client).skill_prefix}do"
    pause = "type /arc:pause" if named(client).has_typed_commands else f"run `{arc} pause` in a terminal"
    return f"Arc stopped this. For a small side job, type {do}. To work without Arc, {pause}."


def is_note_in(folder: str, path: str) -> bool:
    """Only Markdown counts, and `path` as the file that it leads to, so that no code hides there."""
    real = os.path.realpath(path)
    inside = real.startswith(os.path.join(os.path.abspath(folder), ""))
    return inside and real.endswith(".md") and ".arc" not in real.casefold().split(os.sep)
