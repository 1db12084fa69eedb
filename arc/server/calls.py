"""From a tool call to a project, and from the engine's answer to a tool result."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mcp.server.mcpserver import Context
from mcp_types import CallToolResult, TextContent

from arc.api import Project
from arc.clients import CLIENTS, OTHER, client_named
from arc.commands import Envelope, compact, failure, fit, success
from arc.rules.errors import ArcError
from arc.store.git import git_top

_CLIENTS = (*CLIENTS.values(), OTHER)


def project_for(ctx: Context, path: str | None) -> Project:
    path = os.path.expanduser(path or ".")
    is_named = os.path.isabs(path)
    if not is_named and _in_plugin_folder():
        raise _no_project("the plugin's folder")
    project = Project(path)
    if not is_named and not _is_plainly_a_project(project):
        raise _no_project(f"{os.getcwd()}, which is no project's repository")
    introduction = ctx.session.client_params
    project._client = client_named(introduction.client_info.name if introduction else "")
    return project


def answer(call: Callable[[], object]) -> CallToolResult:
    try:
        return tool_result(call())
    except ArcError as error:
        return refusal(error)


def tool_result(data: object) -> CallToolResult:
    return _result(success(data))


def refusal(error: ArcError) -> CallToolResult:
    return _result(failure(error))


def _result(reply: Envelope) -> CallToolResult:
    text = compact(fit(reply))
    # A file name that is not UTF-8 cannot be sent as it is.
    structured = json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    return CallToolResult(
        content=[TextContent(text=text)], structured_content=structured, is_error=not reply["ok"]
    )


def _no_project(place: str) -> ArcError:
    message = f"This server started in {place}, so it cannot tell which project is meant."
    return ArcError("no_project", message, "Pass `project`: the absolute path of the project's folder.")


def _is_plainly_a_project(project: Project) -> bool:
    """Some keep their home folder in git, and that is where a desktop client starts its servers."""
    is_home = project.root == os.path.realpath(os.path.expanduser("~"))
    return project._found.exists or (git_top(project.root) is not None and not is_home)


def _in_plugin_folder() -> bool:
    here = Path.cwd().resolve()
    roots = [os.environ.get(client.root_variable) for client in _CLIENTS]
    for manifest in {client.manifest for client in _CLIENTS}:
        with suppress(OSError, ValueError, AttributeError):
            if json.loads((here / manifest).read_bytes()).get("name") == "arc":
                return True
    return any(root and here.is_relative_to(Path(root).resolve()) for root in roots)
