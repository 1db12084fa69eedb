"""What a hook's payload means: the files that a tool call would write, or the command that was typed."""

import os
import re
from typing import Any

from arc.clients.base import TYPED_COMMANDS


def written_paths(tool_input: object, cwd: str) -> list[str]:
    """The absolute path of every file that an edit tool would make, change, move or delete."""
    fields: dict[str, Any] = tool_input if isinstance(tool_input, dict) else {"input": tool_input}
    if fields.get("command") == "view":
        return []
    names = [fields[key] for key in ("file_path", "notebook_path", "path") if key in fields]
    names = names or _patched(fields.get("command") or fields.get("input") or "")
    if not names:  # or a client that renames a field would disarm the hook without a word
        raise ValueError("it names no file")
    return [os.path.join(cwd, os.path.expanduser(name)) for name in names]


def typed_command(payload: dict[str, object]) -> tuple[str, str] | None:
    """The verb and the words after it, if the whole prompt is one of a person's commands."""
    name = payload.get("command_name")
    prompt = f"/{name} {payload.get('command_args') or ''}" if name else str(payload.get("prompt"))
    match = re.fullmatch(r"(?s)/arc:(\w+)(\s.*|)", prompt)
    return (match[1], match[2].strip()) if match and match[1] in TYPED_COMMANDS else None


def _patched(patch: str) -> list[str]:
    # Codex takes a header with white space around it too.
    headers = re.findall(r"(?m)^[^\S\n]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
    return [name.strip() for name in headers]
