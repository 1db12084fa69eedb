"""The tools. Their list is in every conversation, so each word of it counts."""

from difflib import get_close_matches
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import CallToolResult, Tool, ToolAnnotations
from pydantic import ValidationError

from arc import __version__
from arc.model.errors import ArcError
from arc.server import runs, stdio
from arc.server.calls import answer, project_for, refusal, success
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
    return answer(lambda: project_for(ctx, project)._resume_in_pages(task or None))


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
        return success(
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
        await stdio.serve(self._lowlevel_server)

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
