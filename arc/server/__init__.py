"""The MCP server. It has the verbs that anyone may use, and no approve tool.

The list of tools is in every conversation, so each word of it counts.
"""

import signal
import socket
from contextlib import ExitStack
from difflib import get_close_matches
from typing import Any

import anyio
from mcp.server.lowlevel import Server
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import CallToolResult, JSONRPCRequest, Tool, ToolAnnotations
from pydantic import ValidationError

from arc import __version__
from arc.commands.resume import Briefing, resume_in_pages
from arc.rules.errors import ArcError
from arc.server import runs
from arc.server.calls import answer, project_for, refusal, tool_result
from arc.server.dialog import submit

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
_TAKES_AWAY = ToolAnnotations(destructive_hint=True, open_world_hint=False)
_RUNS_COMMANDS = ToolAnnotations(destructive_hint=True, open_world_hint=True)


def new(
    ctx: Context,
    title: str,
    workflow: str | None = None,
    slug: str | None = None,
    after: str | None = None,
    source: str | None = None,
    amends: str | None = None,
    project: str | None = None,
) -> CallToolResult:
    """Start a task. workflow: feature (default), do, fix. project, in every tool: the repository's path."""
    return answer(
        lambda: project_for(ctx, project).new(
            title,
            workflow=workflow or "feature",
            slug=slug or None,
            after=after or None,
            source=source or None,
            amends=amends or None,
        )
    )


def status(ctx: Context, task: str | None = None, project: str | None = None) -> CallToolResult:
    """The open tasks, and one's next action."""
    return answer(lambda: project_for(ctx, project).status(task or None))


def resume(ctx: Context, task: str | None = None, project: str | None = None) -> CallToolResult:
    """Take a task up; get all that you need to go on."""

    def in_pages() -> Briefing:
        where = project_for(ctx, project)
        return resume_in_pages(where._store, task or None, where._client)

    return answer(in_pages)


def step(
    ctx: Context, steps: list[str], task: str | None = None, project: str | None = None
) -> CallToolResult:
    """Mark steps done, by id."""
    return answer(lambda: project_for(ctx, project).step(*steps, task=task or None))


async def verify(
    ctx: Context, task: str | None = None, needed: bool = False, project: str | None = None
) -> CallToolResult:
    """Run the approved checks and record the evidence."""

    try:
        return tool_result(
            await runs.verify(project_for(ctx, project), task or None, needed, ctx.report_progress)
        )
    except ArcError as error:
        return refusal(error)


def reopen(ctx: Context, phase: str, task: str | None = None, project: str | None = None) -> CallToolResult:
    """Go back to a phase, ending its approval and later ones."""
    return answer(lambda: project_for(ctx, project).reopen(phase, task=task or None))


def log(
    ctx: Context,
    task: str | None = None,
    grep: str | None = None,
    file: str | None = None,
    project: str | None = None,
) -> CallToolResult:
    """Earlier tasks: search their text (grep), or ask why a file changed."""
    return answer(lambda: project_for(ctx, project).log(task or None, grep=grep or None, file=file or None))


class _Server(MCPServer):
    async def run_stdio_async(self) -> None:
        await _serve_stdio(self._lowlevel_server)

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _lean(tool.input_schema)}) for tool in tools]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        # Some clients add arguments of their own, so only what looks like a slip is refused.
        known = [
            key
            for tool in await self.list_tools()
            if tool.name == name
            for key in tool.input_schema["properties"]
        ]
        for key in arguments.keys() - set(known):
            if close := get_close_matches(key, known, n=1, cutoff=0.8):
                return refusal(ArcError("usage", f"Unknown argument `{key}`.", f"Did you mean `{close[0]}`?"))
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if not isinstance(error.__cause__, ValidationError):
                return refusal(
                    ArcError("tool_failed", str(error), "Call `status` to see where the task stands.")
                )
            causes = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.__cause__.errors()]
            return refusal(
                ArcError("usage", " ".join(causes), "Call it again with the tool's own arguments.")
            )


def build() -> MCPServer:
    server = _Server("arc", version=__version__, log_level="WARNING")
    kinds = {
        new: _ADDS,
        status: _READS,
        resume: _ADDS,
        step: _ADDS,
        verify: _RUNS_COMMANDS,
        submit: _ADDS,
        reopen: _TAKES_AWAY,
        log: _READS,
    }
    for tool, annotations in kinds.items():
        server.add_tool(tool, annotations=annotations, structured_output=False)  # type: ignore[arg-type]
    return server


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Without the titles, nulls and defaults that pydantic adds, which double its size."""
    properties = {
        name: {k: v for k, v in field.get("anyOf", [field])[0].items() if k not in ("title", "default")}
        for name, field in schema["properties"].items()
    }
    return {key: value for key, value in schema.items() if key != "title"} | {"properties": properties}


Incoming = SessionMessage | Exception


async def _serve_stdio(server: Server[Any]) -> None:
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
