"""`arc hook CLIENT`: a client's event comes in on standard input, and Arc's answer goes out.

It runs before every edit, so what the other events need is imported late.
"""

import json
import os
import re
import sys
from contextlib import suppress

from arc.clients import CLIENTS, TYPED_COMMANDS, WATCH, Client, Json, attends, way_to_run, ways_around
from arc.hook import guard
from arc.rules import limits
from arc.rules.text import printable
from arc.store import Store

# An MCP server's tool is known only by its name and arguments.
_WRITES = {
    *("write", "edit", "create", "append", "insert", "replace", "patch", "update", "modify", "save"),
    *("move", "rename", "copy", "delete", "remove"),
}
_LEAVES_FILES_ALONE = {"read", "get", "list", "view", "directory", "folder", "comment"}
_PATHS = {"path", "file", "filepath", "filename", "relativepath", "pathinproject", "source", "destination"}
_ELSEWHERE = {"owner", "repo", "repository", "projectid", "bucket", "host", "url", "dryrun"}
# Arc's own verbs by which a session takes a task: as a tool, and as a shell command.
_TAKING_TOOL = r"(?:^|_)arc[_-]+(submit|resume)$"
_TAKING_COMMAND = r"""(?m)(?:^|[/;&|] ?|run )arc['"]? +(submit|resume)\b(?: +(?:--task[ =])?(\w[\w-]*))?"""


def main(argv: list[str]) -> int:
    if len(argv) != 1 or argv[0].removesuffix(WATCH) not in CLIENTS or sys.stdin.isatty():
        print(f"Usage: arc hook {'|'.join(CLIENTS)}\nA client runs this: see `arc install`.", file=sys.stderr)
        return 2
    if argv[0].endswith(WATCH):
        return _watch(CLIENTS[argv[0].removesuffix(WATCH)])
    if reply := _answer(CLIENTS[argv[0]]):
        print(json.dumps(reply))
    return 0


def _answer(client: Client) -> Json | None:
    """It never raises, as most clients let an edit through when its hook crashes, and one blocks every edit."""
    is_call, folders = True, [os.environ.get(client.project_variable) or "."]
    try:
        payload = _read_payload()
        is_call = payload["hook_event_name"] == client.before_tool
        cwd = os.path.abspath(payload.get("cwd") or ".")
        folders.append(cwd)
        if not is_call:
            return _converse(client, payload, cwd)
        paths = _paths_written(client, payload, cwd)
        folders += map(os.path.dirname, paths)
        if reply := _judge(client, payload, paths, cwd):
            return reply
        with suppress(Exception):  # no reason to deny the call
            _follow(client, payload, cwd)
        return None
    except Exception as error:
        if not any(map(guard.is_at_work, folders)):
            return None
        cause = printable(f"{str(error).rstrip('.')}. If that goes on, `arc doctor` may say why.")
        if is_call:
            return _deny(client, f"Arc denies a call that it cannot read or judge: {cause}")
        return client.message(f"Arc's hook failed: {cause}")


def _watch(client: Client) -> int:
    from arc.hook.stop import Session

    with suppress(Exception):  # the hook that runs beside it reports a fault
        payload = _read_payload()
        session = Session(_project(client, payload["cwd"]), client, payload["session_id"])
        if client.may_watch() and (reply := session.watch()):
            return client.wake(session.id, reply)
    return 0


def _read_payload() -> Json:
    content = sys.stdin.buffer.read(limits.HOOK_PAYLOAD_BYTES + 1)
    if len(content) > limits.HOOK_PAYLOAD_BYTES:
        raise ValueError(f"it is larger than {limits.HOOK_PAYLOAD_BYTES // 2**20} MB")
    payload: Json = json.loads(content)
    if not isinstance(payload.get("tool_input"), dict):
        payload["tool_input"] = {"input": payload.get("tool_input")}  # a bare patch
    return payload


def _project(client: Client, cwd: str) -> Store:
    """The session's project. In some clients `cwd` follows the model's `cd`."""
    store = guard.project_at(cwd)
    return store if store.exists else Store.find(os.environ.get(client.project_variable) or cwd)


def _judge(client: Client, payload: Json, paths: list[str], cwd: str) -> Json | None:
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool in client.shell_tools:
        reason = guard.judge_command(str(arguments.get("command")), _project(client, cwd).root)
        return _deny(client, reason) if reason else None
    for path in paths:
        reason = guard.judge_write(path)
        if reason and not _is_its_own(client, path, cwd):
            redirection = client.redirection(arguments, cwd) if tool in client.edit_tools else None
            return redirection or _deny(client, reason)
    return None


def _deny(client: Client, reason: str) -> Json:
    from_clone = sys.argv[0].endswith("/scripts/arc")  # then the person has no `arc` on PATH
    to_person = ways_around(client.name, f'"{sys.argv[0]}"' if from_clone else "arc")
    return client.denial(reason, to_person)


def _is_its_own(client: Client, path: str, cwd: str) -> bool:
    """The session may have started in a folder below the project's, and moved since."""
    folders = {cwd, os.environ.get(client.project_variable) or cwd, _project(client, cwd).root}
    return any(client.owns(path, os.path.realpath(folder)) for folder in folders)


def _paths_written(client: Client, payload: Json, cwd: str) -> list[str]:
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool in client.edit_tools:
        return written_paths(client, arguments, cwd)
    # Some clients ignore matchers, and send every tool.
    return paths_written_by_server(tool, arguments, cwd) if re.fullmatch(client.server_tools, tool) else []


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


def _patched(patch: str) -> list[str]:
    # A header with white space around it counts too.
    headers = re.findall(r"(?m)^[^\S\n]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
    return [name.strip() for name in headers]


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


def _follow(client: Client, payload: Json, cwd: str) -> None:
    """Notes which session works on a task. One that only looks at a waiting task does not take it."""
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if match := re.search(_TAKING_TOOL, tool):
        name, cwd = arguments.get("task"), os.path.join(cwd, arguments.get("project") or ".")
    elif tool in client.shell_tools and (match := re.search(_TAKING_COMMAND, arguments["command"])):
        name = match[2]
    else:
        return

    from arc.commands.view import choose_task
    from arc.hook.stop import Session

    store = _project(client, cwd)
    task = choose_task(store, name)
    if match[1] == "submit" or not (task.submission or task.closed or payload.get("agent_id")):
        Session(store, client, payload["session_id"]).take(task.id)


def _converse(client: Client, payload: Json, cwd: str) -> Json | None:
    from arc.hook import note
    from arc.hook.stop import Session

    event, store = payload["hook_event_name"], _project(client, cwd)
    jobs, session = client.events.get(event, ()), Session(store, client, str(payload.get("session_id")))
    is_attended = attends(client.name, os.environ)
    if "typed" in jobs and (command := _typed_command(payload)):
        if not is_attended:
            way = way_to_run(command[0], None)
            return client.refusal(f"Nothing was decided: Arc cannot tell that a person typed this. {way}")
        from arc.hook.chat import Chat

        return Chat(session, event).obey(*command)
    if "hear" in jobs and not payload.get("agent_id"):
        note.hear(session, payload.get("prompt") or "")
    if "end" in jobs:
        session.end()
    if "note" in jobs:
        return note.greet(store, client, event)
    if "stop" not in jobs:
        return None
    reply = session.stop(payload)
    if (
        "gate" in jobs
        and is_attended
        and "reason" not in reply
        and (waiting := guard.waiting_tasks(store.root))
    ):
        from arc.hook.chat import Chat

        reply |= Chat(session, event).show_gate(waiting) or {}
    return reply


def _typed_command(payload: Json) -> tuple[str, str] | None:
    """The verb and the words after it, if the whole prompt is one of a person's commands."""
    name = payload.get("command_name")
    prompt = f"/{name} {payload.get('command_args') or ''}" if name else str(payload.get("prompt"))
    match = re.fullmatch(r"(?s)/arc:(\w+)(\s.*|)", prompt)
    return (match[1], match[2].strip()) if match and match[1] in TYPED_COMMANDS else None
