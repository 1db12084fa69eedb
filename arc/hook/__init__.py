"""`arc hook CLIENT`: a client's event comes in on standard input, and Arc's answer goes out.

It runs before every edit, so only a gate or a typed command may import anything heavy.
"""

import json
import os
import sys
from typing import Any

from arc.clients import CLIENTS, people
from arc.hook import guard, payloads, replies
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
            reason = _judge(client, payload, cwd)
            return replies.deny(client, reason) if reason else None
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        # Most clients let an edit through when its hook crashes. So refuse, but only where Arc is at work.
        if not guard.session_note(_project(client, ".").root, client):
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
    store = guard.project_at(cwd)
    return store if store.exists else Store.find(os.environ.get(CLIENTS[client].project_variable) or cwd)


def _judge(client: str, payload: Payload, cwd: str) -> str | None:
    # Some clients ignore matchers, and send every tool.
    tool, arguments = payload["tool_name"], payload.get("tool_input")
    if tool in CLIENTS[client].edit_tools:
        return next(filter(None, map(guard.judge_write, payloads.written_paths(arguments, cwd))), None)
    if tool in CLIENTS[client].shell_tools and isinstance(arguments, dict):
        return guard.judge_command(str(arguments.get("command")), _project(client, cwd).root)
    return None


def _converse(client: str, jobs: tuple[str, ...], payload: Payload, cwd: str) -> replies.Reply | None:
    event, store = payload["hook_event_name"], _project(client, cwd)
    command = payloads.typed_command(payload) if "typed" in jobs else None
    waiting = guard.waiting(store.root) if "gate" in jobs else []
    if not command and not waiting:
        note = guard.session_note(store.root, client) if "note" in jobs else None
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
