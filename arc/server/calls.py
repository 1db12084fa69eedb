"""What every tool shares: the project that a call means, the client that makes it, and the form of its reply."""

import json
import os
from contextlib import suppress
from pathlib import Path

from mcp.server.mcpserver import Context
from mcp_types import CallToolResult, TextContent

from arc.clients import CLIENTS, OTHER, client_named
from arc.commands import Envelope, compact, failure, fit, project_store, success
from arc.rules.errors import ArcError
from arc.store import Store
from arc.store.git import git_top

_PROSE = (".md", ".markdown", ".txt", ".rst")


def store_for(project: str) -> Store:
    """An absolute path is always taken. Any other must not depend on where the server happened to start."""
    path = os.path.expanduser(project)
    if not os.path.isdir(path):
        raise ArcError("no_such_folder", f"{path} is not a folder.", "Give the project's folder.")
    if not os.path.isabs(path) and (_in_plugin_folder() or not _is_plainly_a_project(Store.find(path))):
        message = f"This server started in {os.getcwd()}, so it cannot tell which project is meant."
        raise ArcError("no_project", message, "Pass `project`: the absolute path of the project's folder.")
    return project_store(path)


def source_in(store: Store, name: str) -> str:
    """A client does not ask before the server reads, and a plan is committed. So it reads only what may be a plan."""
    path = os.path.realpath(os.path.join(store.root, os.path.expanduser(name)))
    is_prose_here = Path(path).is_relative_to(store.root) and path.lower().endswith(_PROSE)
    if not is_prose_here and not any(client.owns(path, store.root) for client in CLIENTS.values()):
        message = f"`source` is a plan of your plan mode, or a file in the project ({', '.join(_PROSE)})."
        raise ArcError("usage", message, f"For {name}, run `arc new TITLE --from FILE` in your shell.")
    return path


def client_of(ctx: Context) -> str:
    introduction = ctx.session.client_params
    return client_named(introduction.client_info.name if introduction else "")


def reply(data: object) -> CallToolResult:
    return _result(success(data))


def refusal(error: ArcError) -> CallToolResult:
    return _result(failure(error))


def _result(envelope: Envelope) -> CallToolResult:
    text = compact(fit(envelope))
    # A file name that is not UTF-8 cannot be sent as it is.
    structured = json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    return CallToolResult(
        content=[TextContent(text=text)], structured_content=structured, is_error=not envelope["ok"]
    )


def _is_plainly_a_project(store: Store) -> bool:
    """Some keep their home folder in git, and that is where a desktop client starts its servers."""
    is_home = store.root == os.path.realpath(os.path.expanduser("~"))
    return store.exists or (git_top(store.root) is not None and not is_home)


def _in_plugin_folder() -> bool:
    here = Path.cwd().resolve()
    for client in (*CLIENTS.values(), OTHER):
        if (root := os.environ.get(client.root_variable)) and here.is_relative_to(Path(root).resolve()):
            return True
        with suppress(OSError, ValueError, AttributeError):
            if json.loads((here / client.manifest).read_bytes()).get("name") == "arc":
                return True
    return False
