"""What Arc knows of each agent client, and how it tells a person from an agent."""

import sys
from collections.abc import Mapping
from typing import IO

from arc.clients.base import Client
from arc.clients.claude import Claude
from arc.clients.codex import Codex
from arc.clients.copilot import Copilot
from arc.clients.gemini import Gemini
from arc.clients.opencode import OpenCode

CLIENTS: dict[str, Client] = {
    client.name: client for client in (Claude(), Codex(), Copilot(), Gemini(), OpenCode())
}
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
    clients = [*CLIENTS.values(), OTHER]
    return {mark: client.name for client in clients for mark in client.marks if environment.get(mark)}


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
    dialog = "ask for the `submit` tool's dialog, or " if named(client).dialog else ""
    return f"They can {typed}{dialog}run `arc approve {task_id}` or `arc review` in a terminal of their own."


def way_to_run(verb: str, client: str | None) -> str:
    typed = f"type /arc:{verb} in the chat, or " if named(client).has_typed_commands else ""
    return f"The person can {typed}run `arc {verb}` in a terminal of their own."


def ways_around(client: str, arc: str) -> str:
    """For the person whose agent was just denied an edit. `arc` is the command that runs Arc."""
    do = f"{named(client).skill_prefix}do"
    pause = "type /arc:pause" if named(client).has_typed_commands else f"run `{arc} pause` in a terminal"
    return f"Arc stopped this. For a small side job, type {do}. To work without Arc, {pause}."
