"""The MCP server. It has the verbs that anyone may use, and no approve tool."""

import signal
import socket

from arc.model.errors import ArcError
from arc.server import runs
from arc.server.tools import build

__all__ = ["build", "serve"]
_LOOPBACK = "127.0.0.1"


def serve(port: int | None) -> None:
    """A client that goes closes the server's input or signals it. Either way its checks end first."""
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _end)
    try:
        if port is None:
            build().run()
        else:
            _require_free(port)
            build().run("streamable-http", host=_LOOPBACK, port=port)
    finally:
        runs.end_all()


def _end(number: int, _frame: object) -> None:
    # Not by an exception, which would wait for the thread that reads the input.
    signal.signal(number, signal.SIG_DFL)
    runs.end_all()
    signal.raise_signal(number)


def _require_free(port: int) -> None:
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}."
        raise ArcError("port_in_use", message, "Give another with --port.") from None
