"""What a hook's payload means: the files that a tool call would write, or the command that was typed."""

import os
import re

from arc.clients.base import TYPED_COMMANDS, Client, Json

# An MCP server's tool is known only by its name and arguments.
_WRITES = {
    *("write", "edit", "create", "append", "insert", "replace", "patch", "update", "modify", "save"),
    *("move", "rename", "copy", "delete", "remove"),
}
_LEAVES_FILES_ALONE = {"read", "get", "list", "view", "directory", "folder", "comment"}
_PATHS = {"path", "file", "filepath", "filename", "relativepath", "pathinproject", "source", "destination"}
_ELSEWHERE = {"owner", "repo", "repository", "projectid", "bucket", "host", "url", "dryrun"}


def written_paths(client: Client, tool_input: Json, cwd: str) -> list[str]:
    """The absolute path of every file that an edit tool would make, change, move or delete."""
    if tool_input.get("command") == "view":
        return []
    names = [
        tool_input[key] for key in ("file_path", "filePath", "notebook_path", "path") if key in tool_input
    ]
    names = names or _patched(
        tool_input.get("command") or tool_input.get("patchText") or tool_input.get("input") or ""
    )
    if not names:  # or a client that renames a field would disarm the hook without a word
        raise ValueError("it names no file")
    if not all(isinstance(name, str) for name in names):
        raise ValueError("a file's name is not text")
    return [path for name in names for path in client.files_meant(name, tool_input, cwd)]


def paths_written_by_server(tool: str, tool_input: Json, cwd: str) -> list[str]:
    """The same for a tool of an MCP server. One that Arc does not understand writes nothing."""
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+", tool)}
    fields = {re.sub("[_-]", "", key).lower(): value for key, value in tool_input.items() if value}
    if not words & _WRITES or words & _LEAVES_FILES_ALONE or fields.keys() & _ELSEWHERE:
        return []
    if not words & {"move", "rename"}:
        fields.pop("source", None)
    paths = []
    for name in (value for key, value in fields.items() if key in _PATHS and isinstance(value, str)):
        path = os.path.join(cwd, os.path.expanduser(name))
        # A relative name may be a note's, a page's or a key's, in a place of the server's own.
        is_file = os.path.isfile(path) or "file" in words or (os.path.isabs(name) and not os.path.isdir(path))
        if is_file:
            paths.append(path)
    return paths


def typed_command(payload: dict[str, object]) -> tuple[str, str] | None:
    """The verb and the words after it, if the whole prompt is one of a person's commands."""
    name = payload.get("command_name")
    prompt = f"/{name} {payload.get('command_args') or ''}" if name else str(payload.get("prompt"))
    match = re.fullmatch(r"(?s)/arc:(\w+)(\s.*|)", prompt)
    return (match[1], match[2].strip()) if match and match[1] in TYPED_COMMANDS else None


def _patched(patch: str) -> list[str]:
    # A header with white space around it counts too.
    headers = re.findall(r"(?m)^[^\S\n]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
    return [name.strip() for name in headers]
