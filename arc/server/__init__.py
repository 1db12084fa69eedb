"""The MCP server: its tools, and how it is served. It has the verbs that anyone may use, and none that approves.

The list of tools is in every conversation, so each word of it counts.
"""

import os
import secrets
import signal
import socket
import sys
from contextlib import ExitStack
from difflib import get_close_matches
from typing import Any

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.request_state import RequestStateSecurity
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import CallToolResult, JSONRPCRequest, Tool, ToolAnnotations
from pydantic import ValidationError
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from arc import __version__
from arc.commands.log import log as search_log
from arc.commands.new import new as start_task
from arc.commands.reopen import reopen as reopen_phase
from arc.commands.resume import resume_in_pages
from arc.commands.status import status as overview
from arc.commands.step import step as mark_steps
from arc.rules.errors import ArcError
from arc.server import runs
from arc.server.calls import client_of, refusal, reply, source_in, store_for
from arc.server.dialog import submit

_LOOPBACK = "127.0.0.1"
_DIALOG_SECONDS = 365 * 86_400  # a dialog waits for its person; the digest tells if the answer is out of date


def new(
    ctx: Context,
    title: str,
    request: str | None = None,
    workflow: str = "feature",
    slug: str | None = None,
    after: str | None = None,
    source: str | None = None,
    amends: str | None = None,
    project: str = ".",
) -> CallToolResult:
    """Start a task. request: the user's words. workflow: feature, do, fix. project, in all tools: the repo's path."""
    store, client = store_for(project), client_of(ctx)
    source = source and source_in(store, source)
    return reply(
        start_task(
            store,
            title,
            workflow,
            client,
            slug=slug,
            after=after,
            source=source,
            amends=amends,
            request=request,
        )
    )


def status(ctx: Context, task: str | None = None, project: str = ".") -> CallToolResult:
    """The open tasks, and one's next action."""
    return reply(overview(store_for(project), task, client_of(ctx)))


def resume(ctx: Context, task: str | None = None, project: str = ".") -> CallToolResult:
    """Take a task up; get all that you need to go on."""
    return reply(resume_in_pages(store_for(project), task, client_of(ctx)))


def step(ctx: Context, steps: list[str], task: str | None = None, project: str = ".") -> CallToolResult:
    """Mark steps done, by id."""
    return reply(mark_steps(store_for(project), task, steps, client_of(ctx)))


async def verify(
    ctx: Context, task: str | None = None, needed: bool = False, project: str = "."
) -> CallToolResult:
    """Run the approved checks and record the evidence. Inside `exec`, set yield_time_ms to 300000."""
    return reply(await runs.start_or_join(ctx, store_for(project), task, needed))


def reopen(ctx: Context, phase: str, task: str | None = None, project: str = ".") -> CallToolResult:
    """Go back to a phase, ending its approval and later ones."""
    return reply(reopen_phase(store_for(project), task, phase, client_of(ctx)))


def log(
    task: str | None = None, grep: str | None = None, file: str | None = None, project: str = "."
) -> CallToolResult:
    """Earlier tasks: search their text (grep), or ask why a file changed."""
    return reply(search_log(store_for(project), task, grep, file))


def build() -> MCPServer:
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    adds = ToolAnnotations(destructive_hint=False, open_world_hint=False)
    kinds = {
        new: adds,
        status: reads,
        resume: adds,
        step: adds,
        verify: ToolAnnotations(destructive_hint=True, open_world_hint=True),
        submit: adds,
        reopen: ToolAnnotations(destructive_hint=True, open_world_hint=False),
        log: reads,
    }
    patient = RequestStateSecurity.ephemeral(ttl=_DIALOG_SECONDS)
    server = _Server("arc", version=__version__, log_level="WARNING", request_state_security=patient)
    for tool, annotations in kinds.items():
        server.add_tool(tool, annotations=annotations, structured_output=False)  # type: ignore[arg-type]
    return server


def serve(port: int | None) -> None:
    """A client that goes closes the server's input or signals it. Either way its checks end first."""
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _end)
    try:
        if port is None:
            build().run()
        else:
            _serve_http(port)
    finally:
        runs.end_all()


class _Server(MCPServer):
    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _lean(tool.input_schema)}) for tool in tools]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """Whatever goes wrong, the reply is one of Arc's refusals."""
        # Some models fill in every argument, and some clients add their own. So only a likely slip is refused.
        given = {key: value for key, value in arguments.items() if value not in ("", None)}
        known = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}.get(name, {})
        for key in given.keys() - known.keys():
            if close := get_close_matches(key, known, n=1, cutoff=0.8):
                return refusal(ArcError("usage", f"Unknown argument `{key}`.", f"Did you mean `{close[0]}`?"))
        try:
            return await super().call_tool(name, given, context)
        except ToolError as error:
            return refusal(_explained(error))

    async def run_stdio_async(self) -> None:
        """As the SDK does, except that `initialize` always opens a new connection.

        The SDK fixes a connection's protocol at its first request. A client whose `server/discover` went
        unanswered while the server started falls back to `initialize` on the same pipes, and would be refused.
        """
        server = self._lowlevel_server
        options = server.create_initialization_options()
        async with (
            stdio_server() as (incoming, outgoing),
            incoming,
            outgoing,
            anyio.create_task_group() as group,
        ):
            with ExitStack() as connections:
                connection = None
                async for item in incoming:
                    message = item.message if isinstance(item, SessionMessage) else None
                    if connection is None or (
                        isinstance(message, JSONRPCRequest) and message.method == "initialize"
                    ):
                        connection, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
                        connections.enter_context(connection)
                        group.start_soon(server.run, received, outgoing.clone(), options)
                    await connection.send(item)


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Without the titles, nulls and defaults that pydantic adds, which double its size."""
    properties = {
        name: {k: v for k, v in field.get("anyOf", [field])[0].items() if k not in ("title", "default")}
        for name, field in schema["properties"].items()
    }
    return {key: value for key, value in schema.items() if key != "title"} | {"properties": properties}


def _explained(error: ToolError) -> ArcError:
    cause = error.__cause__
    if isinstance(cause, ArcError):
        return cause
    if isinstance(cause, ValidationError):
        slips = [f"{'.'.join(map(str, slip['loc']))}: {slip['msg']}." for slip in cause.errors()]
        return ArcError("usage", " ".join(slips), "Call it again with the tool's own arguments.")
    return ArcError("tool_failed", str(error), "Call `status` to see where the task stands.")


def _serve_http(port: int) -> None:
    """Any local program can connect, so it must have the token. The SDK checks Host and Origin."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}."
        raise ArcError("port_in_use", message, "Give another with --port.") from None
    token = os.environ.pop("ARC_MCP_TOKEN", "").strip()  # no check inherits it
    if not token:
        token = secrets.token_urlsafe()
        print(
            f"ARC_MCP_TOKEN is not set. For this run, send `Authorization: Bearer {token}`", file=sys.stderr
        )
    app = build().streamable_http_app(host=_LOOPBACK)
    how = "Send `Authorization: Bearer TOKEN`, with ARC_MCP_TOKEN or the token that Arc printed."
    no_entry = PlainTextResponse(how, 401, {"WWW-Authenticate": "Bearer"})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, given = dict(scope.get("headers", [])).get(b"authorization", b"").partition(b" ")
        has_token = scheme.lower() == b"bearer" and secrets.compare_digest(given, os.fsencode(token))
        await (app if has_token or scope["type"] == "lifespan" else no_entry)(scope, receive, send)

    uvicorn.Server(uvicorn.Config(guarded, log_level="warning", ws="none")).run([listener])


def _end(number: int, _frame: object) -> None:
    # Not by an exception, which would wait for the thread that reads the input.
    signal.signal(number, signal.SIG_DFL)
    runs.end_all()
    signal.raise_signal(number)
