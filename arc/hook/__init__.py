"""`arc hook CLIENT`: a client's event comes in on standard input, and Arc's answer goes out.

It runs before every edit, so only a gate or a typed command may import anything heavy.
"""

import json
import os
import re
import sys
from typing import Any

from arc.clients import CLIENTS, attends, named, way_to_run, ways_around
from arc.clients.base import TYPED_COMMANDS, Client, Json
from arc.hook import guard
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.text import printable
from arc.store import Store

Reply = dict[str, object]


def deny(client: str, reason: str) -> Reply:
    from_clone = sys.argv[0].endswith("/scripts/arc")  # then the person has no `arc` on PATH
    to_person = ways_around(client, f'"{sys.argv[0]}"' if from_clone else "arc")
    return named(client).denial(reason, printable(to_person))


def tell(client: str, event: str, text: str) -> Reply:
    """For the model."""
    return named(client).context(event, text)


def show(client: str, text: str) -> Reply:
    """For the person."""
    return {"systemMessage": named(client).verbatim(printable(text))}


def stop(client: str, text: str) -> Reply:
    """For the person, in place of sending their prompt to the model."""
    return {"continue": False, "stopReason": named(client).verbatim(printable(text))}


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


Payload = dict[str, Any]


def main(argv: list[str]) -> int:
    if len(argv) != 1 or argv[0] not in CLIENTS or sys.stdin.isatty():
        print(
            f"Usage: arc hook {'|'.join(CLIENTS)}\nA client runs this: see `arc install`.",
            file=sys.stderr,
        )
        return 2
    if reply := _answer(argv[0]):
        print(json.dumps(reply))
    return 0


def _answer(client: str) -> Reply | None:
    try:
        payload = _read_payload()
        jobs = CLIENTS[client].events.get(payload["hook_event_name"], ())
        cwd = os.path.abspath(payload.get("cwd") or ".")
        if "judge" in jobs:
            return _judge(CLIENTS[client], payload, cwd)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        # Most clients let an edit through when its hook crashes. So refuse, but only where Arc is at work.
        if not _note(_project(client, "."), client):
            return None
        reason = f"Arc denies a call that it cannot read: {error}. If that goes on, `arc doctor` may say why."
        return deny(client, reason)
    return _converse(client, jobs, payload, cwd)


def _read_payload() -> Any:
    content = sys.stdin.buffer.read(limits.HOOK_PAYLOAD_BYTES + 1)
    if len(content) > limits.HOOK_PAYLOAD_BYTES:
        raise ValueError(f"it is larger than {limits.HOOK_PAYLOAD_BYTES // 2**20} MB")
    return json.loads(content)


def _project(client: str, cwd: str) -> Store:
    """The session's project. In some clients `cwd` follows the model's `cd`."""
    store = guard.project_at(cwd)
    return store if store.exists else Store.find(os.environ.get(CLIENTS[client].project_variable) or cwd)


def _judge(client: Client, payload: Payload, cwd: str) -> Reply | None:
    tool, arguments = payload["tool_name"], payload.get("tool_input")
    if not isinstance(arguments, dict):
        arguments = {"input": arguments}  # a bare patch
    if tool in client.shell_tools:
        reason = guard.judge_command(str(arguments.get("command")), _project(client.name, cwd).root)
        return deny(client.name, reason) if reason else None
    if tool in client.edit_tools:
        paths = written_paths(client, arguments, cwd)
    elif re.fullmatch(client.server_tools, tool):
        paths = paths_written_by_server(tool, arguments, cwd)
    else:  # some clients ignore matchers, and send every tool
        return None
    for path in paths:
        reason = guard.judge_write(path)
        if reason and not _is_its_own(client, path, cwd):
            redirection = client.redirection(arguments, cwd) if tool in client.edit_tools else None
            return redirection or deny(client.name, reason)
    return None


def _is_its_own(client: Client, path: str, cwd: str) -> bool:
    """The session may have started in a folder below the project's, and moved since."""
    folders = {cwd, os.environ.get(client.project_variable) or cwd, _project(client.name, cwd).root}
    return any(client.owns(path, os.path.realpath(folder)) for folder in folders)


def _note(store: Store, client: str) -> str | None:
    from arc.hook.messages import session_note  # an edit needs none of it

    return session_note(store.root, client)


def _converse(client: str, jobs: tuple[str, ...], payload: Payload, cwd: str) -> Reply | None:
    event, store = payload["hook_event_name"], _project(client, cwd)
    command = typed_command(payload) if "typed" in jobs else None
    waiting = guard.waiting_tasks(store.root) if "gate" in jobs else []
    if not command and not waiting:
        note = _note(store, client) if "note" in jobs else None
        return tell(client, event, note) if note else None
    if not attends(client, os.environ):
        if not command:
            return None
        way = way_to_run(command[0], None)
        return stop(client, f"Nothing was decided: Arc cannot tell that a person typed this. {way}")

    from arc.hook.chat import Chat

    chat = Chat(store, client, event, str(payload.get("session_id")))
    try:
        return chat.obey(*command) if command else chat.show_gate(waiting)
    except ArcError as error:
        return stop(client, str(error))
