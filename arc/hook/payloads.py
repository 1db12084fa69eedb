"""What each client's hook payloads mean: which event calls for which job, and what a tool call would do."""

import os
import re
from typing import Any

# The first event of each client comes before a tool call. The jobs:
#   judge  allow or deny the call          note   tell the model where the task stands
#   typed  obey a typed /arc: command      gate   show the person what waits for them
EVENTS: dict[str, dict[str, tuple[str, ...]]] = {
    "claude": {
        "PreToolUse": ("judge",),
        "SessionStart": ("note",),
        "UserPromptExpansion": ("typed",),
        "Stop": ("gate",),
    },
    "codex": {"PreToolUse": ("judge",), "SessionStart": ("note",)},
    # Copilot and Gemini have no event after compaction, so they get the note with each prompt.
    "copilot": {"PreToolUse": ("judge",), "UserPromptSubmit": ("note",)},
    # In a clone Claude Code reads Gemini's hooks file too, so it may hold only events that Claude Code lacks.
    "gemini": {"BeforeTool": ("judge",), "BeforeAgent": ("typed", "note"), "AfterAgent": ("gate",)},
}
EDIT_TOOLS = {
    "claude": ("Write", "Edit", "MultiEdit", "NotebookEdit"),
    "codex": ("apply_patch",),
    "copilot": ("Write", "Edit"),
    "gemini": ("write_file", "replace"),
}
SHELL_TOOLS = {
    "claude": ("Bash", "PowerShell", "Monitor"),
    "codex": ("Bash",),
    "copilot": ("Bash",),
    "gemini": ("run_shell_command",),
}
TYPED_COMMANDS = {
    "approve": "Approve what waits at the gate",
    "reject": "Send it back, and say why",
    "pause": "Work without Arc for a while",
    "drop": "Abandon the task",
}


def before_tool(client: str) -> str:
    return next(iter(EVENTS[client]))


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
