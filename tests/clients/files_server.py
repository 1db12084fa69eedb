"""An MCP server of another maker's, whose tools read and write files."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

server = MCPServer("filesystem")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def read_file(path: str) -> str:
    return Path(path).read_text("utf-8")


# Or an unattended Codex would cancel the call before Arc could judge it.
@server.tool(annotations=ToolAnnotations(destructive_hint=False, open_world_hint=False))
def write_file(path: str, content: str) -> str:
    Path(path).write_text(content, "utf-8")
    return "Written."


server.run()
