"""The MCP server. It has the verbs that anyone may use, and no approve tool."""

import socket

from arc.model.errors import ArcError
from arc.server.tools import build

__all__ = ["build", "serve"]
_LOOPBACK = "127.0.0.1"


def serve(port: int | None) -> None:
    if port is None:
        return build().run()
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}."
        raise ArcError("port_in_use", message, "Give another with --port.") from None
    return build().run("streamable-http", host=_LOOPBACK, port=port)
