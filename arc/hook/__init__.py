"""`arc hook CLIENT`: a client's event comes in on standard input, and Arc's answer goes out.

It runs before every edit, so only a gate or a typed command may import anything heavy.
"""

import json
import os
import re
import sys
from typing import Any

from arc.clients import CLIENTS, people
from arc.clients.base import Client
from arc.hook import binding, guard, payloads, replies
from arc.model import limits
from arc.model.errors import ArcError
from arc.storage.store import Store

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


def _answer(client: str) -> replies.Reply | None:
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
        return replies.deny(client, reason)
    return _converse(client, jobs, payload, cwd)


def _read_payload() -> Any:
    content = sys.stdin.buffer.read(limits.HOOK_PAYLOAD_BYTES + 1)
    if len(content) > limits.HOOK_PAYLOAD_BYTES:
        raise ValueError(f"it is larger than {limits.HOOK_PAYLOAD_BYTES // 2**20} MB")
    return json.loads(content)


def _project(client: str, cwd: str) -> Store:
    """The session's project. In some clients `cwd` follows the model's `cd`."""
    store = binding.project_at(cwd)
    return store if store.exists else Store.find(os.environ.get(CLIENTS[client].project_variable) or cwd)


def _judge(client: Client, payload: Payload, cwd: str) -> replies.Reply | None:
    tool, arguments = payload["tool_name"], payload.get("tool_input")
    if not isinstance(arguments, dict):
        arguments = {"input": arguments}  # a bare patch
    if tool in client.shell_tools:
        reason = guard.judge_command(str(arguments.get("command")), _project(client.name, cwd).root)
        return replies.deny(client.name, reason) if reason else None
    if tool in client.edit_tools:
        paths = payloads.written_paths(client, arguments, cwd)
    elif re.fullmatch(client.server_tools, tool):
        paths = payloads.paths_written_by_server(tool, arguments, cwd)
    else:  # some clients ignore matchers, and send every tool
        return None
    for path in paths:
        reason = guard.judge_write(path)
        if reason and not _is_its_own(client, path, cwd):
            redirection = client.redirection(arguments, cwd) if tool in client.edit_tools else None
            return redirection or replies.deny(client.name, reason)
    return None


def _is_its_own(client: Client, path: str, cwd: str) -> bool:
    """The session may have started in a folder below the project's, and moved since."""
    folders = {cwd, os.environ.get(client.project_variable) or cwd, _project(client.name, cwd).root}
    return any(client.owns(path, os.path.realpath(folder)) for folder in folders)


def _note(store: Store, client: str) -> str | None:
    from arc.hook.note import session_note  # an edit needs none of it

    return session_note(store.root, client)


def _converse(client: str, jobs: tuple[str, ...], payload: Payload, cwd: str) -> replies.Reply | None:
    event, store = payload["hook_event_name"], _project(client, cwd)
    command = payloads.typed_command(payload) if "typed" in jobs else None
    waiting = binding.waiting(store.root) if "gate" in jobs else []
    if not command and not waiting:
        note = _note(store, client) if "note" in jobs else None
        return replies.tell(client, event, note) if note else None
    if not people.attends(client, os.environ):
        if not command:
            return None
        way = people.way_to_run(command[0], None)
        return replies.stop(client, f"Nothing was decided: Arc cannot tell that a person typed this. {way}")

    from arc.hook.chat import Chat

    chat = Chat(store, client, event, str(payload.get("session_id")))
    try:
        return chat.obey(*command) if command else chat.show_gate(waiting)
    except ArcError as error:
        return replies.stop(client, str(error))
