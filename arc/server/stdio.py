"""Serving on standard input and output."""

from contextlib import ExitStack
from typing import Any

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCRequest

Incoming = SessionMessage | Exception


async def serve(server: Server[Any]) -> None:
    """As the SDK does, except that `initialize` always opens a new connection.

    The SDK fixes a connection's protocol at its first request. A client whose `server/discover` went
    unanswered while the server started falls back to `initialize` on the same pipes, and would be refused.
    """
    options = server.create_initialization_options()
    async with stdio_server() as (incoming, outgoing), incoming, outgoing, anyio.create_task_group() as group:
        with ExitStack() as connections:
            connection = None
            async for item in incoming:
                if connection is None or _is_initialize(item):
                    connection, received = anyio.create_memory_object_stream[Incoming]()
                    connections.enter_context(connection)
                    group.start_soon(server.run, received, outgoing.clone(), options)
                await connection.send(item)


def _is_initialize(item: Incoming) -> bool:
    if not isinstance(item, SessionMessage):
        return False
    return isinstance(item.message, JSONRPCRequest) and item.message.method == "initialize"
