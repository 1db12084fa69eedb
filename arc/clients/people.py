"""Telling a person from an agent, and the ways in which a person can approve."""

import re
from collections.abc import Mapping

# What each client sets in the shell that it gives the model.
_AGENT_VARIABLES = {
    "CLAUDECODE": "claude",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "COPILOT_CLI": "copilot",
    "GEMINI_CLI": "gemini",
    "CURSOR_AGENT": "other",
    "AI_AGENT": "other",
}
_TYPED_COMMAND_CLIENTS = ("claude", "gemini")
_DIALOG_CLIENTS = ("claude", "codex", "copilot")
_PERSONS_COMMAND = (
    r"""(?i)(?<![\w.-])arc(?:-workflow|\.exe|\.cmd)*+["']?"""
    r"""(?:\s+(?:(?:-C|--task)\s*(?:"[^"]*"|'[^']*'|(?:\\.|\S)+)|-\S+)){0,8}+"""
    r"""(?:[\s\\]+["']?|:)(approve|reject|drop|pause|review|hook)(?![\w./-])"""
)


def agent_in(environment: Mapping[str, str]) -> str | None:
    """The client whose model runs this process, or None if it may be a person."""
    return next((client for name, client in _AGENT_VARIABLES.items() if environment.get(name)), None)


def attends(client: str, environment: Mapping[str, str]) -> bool:
    """Did the client itself start this hook, in a session that no model started?"""
    if client == "claude":
        # Its hooks and its model's shell share CLAUDECODE, but only a hook is given the plugin's folder.
        others = {
            name: value for name, value in environment.items() if name not in ("CLAUDECODE", "AI_AGENT")
        }
        attended = environment.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"
        return attended and "CLAUDE_PLUGIN_ROOT" in environment and not agent_in(others)
    return client == "gemini" and "GEMINI_SESSION_ID" in environment and not agent_in(environment)


def client_named(name: str) -> str:
    """The client that introduced itself to the MCP server by this name."""
    return next((client for client in _AGENT_VARIABLES.values() if client in name.lower()), "other")


def ways_to_approve(client: str, task_id: str) -> str:
    typed = "type /arc:approve here, or " if client in _TYPED_COMMAND_CLIENTS else ""
    dialog = "ask for the `submit` tool's dialog, or " if client in _DIALOG_CLIENTS else ""
    return f"They can {typed}{dialog}run `arc approve {task_id}` or `arc review` in a terminal of their own."


def way_to_run(verb: str, client: str | None) -> str:
    typed = f"type /arc:{verb} in the chat, or " if client in _TYPED_COMMAND_CLIENTS else ""
    return f"The person can {typed}run `arc {verb}` in a terminal of their own."


def ways_around(client: str, arc: str) -> str:
    """For the person whose agent was just denied an edit. `arc` is the command that runs Arc."""
    do = "$arc:do" if client == "codex" else "/arc:do"
    pause = "type /arc:pause" if client in _TYPED_COMMAND_CLIENTS else f"run `{arc} pause` in a terminal"
    return f"Arc stopped this. For a small side job, type {do}. To work without Arc, {pause}."


def persons_verb_in(command: str) -> str | None:
    """The verb, if a shell command holds one that only a person or a client may run."""
    match = re.search(_PERSONS_COMMAND, command) if "arc" in command.lower() else None
    return match[1].lower() if match else None
