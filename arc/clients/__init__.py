"""What Arc knows of each agent client: one module to a client, behind the interface in `base`.

The hook imports these before every edit. So they start no process and import nothing slow: they are handed
a `Plugin` to write their files, and a `Program` to run their commands.
"""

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
