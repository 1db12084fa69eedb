"""Calls `arc hook` as each client does."""

import json
import os
import subprocess

from scratch import ARC

from arc.clients import CLIENTS

NOTE_EVENTS = {
    "claude": "SessionStart",
    "codex": "SessionStart",
    "copilot": "UserPromptSubmit",
    "gemini": "BeforeAgent",
    "opencode": "chat.message",
}
# What a client gives its hooks in a session that a person started, and what it gives its model's shell.
ATTENDED = {
    "claude": {
        "CLAUDE_CODE_CHILD_SESSION": "1",
        "CLAUDE_CODE_SESSION_ATTENDED": "1",
        "CLAUDE_PLUGIN_ROOT": "/plugin",
    },
    "gemini": {"GEMINI_SESSION_ID": "one"},
}
MODELS_SHELL = {
    "claude": {"CLAUDE_CODE_CHILD_SESSION": "1", "CLAUDE_CODE_SESSION_ATTENDED": "1"},
    "gemini": {"GEMINI_CLI": "1", "GEMINI_SESSION_ID": "one"},
}


def patch(*headers):
    return "*** Begin Patch\n" + "".join(f"*** {header}\n+x\n" for header in headers) + "*** End Patch"


EDITS = [
    ("claude", "Write", lambda path: {"file_path": path, "content": "x"}),
    ("claude", "Edit", lambda path: {"file_path": path, "old_string": "a", "new_string": "b"}),
    ("claude", "NotebookEdit", lambda path: {"notebook_path": path, "new_source": "x"}),
    ("codex", "apply_patch", lambda path: {"command": patch(f"Update File: {path}")}),
    ("copilot", "Write", lambda path: {"path": path, "file_text": "x"}),
    ("copilot", "Edit", lambda path: {"path": path, "old_str": "a", "new_str": "b"}),
    ("copilot", "Edit", lambda path: patch(f"Update File: {path}")),
    ("gemini", "write_file", lambda path: {"file_path": path, "content": "x"}),
    ("gemini", "replace", lambda path: {"file_path": path, "old_string": "a", "new_string": "b"}),
    ("opencode", "write", lambda path: {"filePath": path, "content": "x"}),
    ("opencode", "edit", lambda path: {"filePath": path, "oldString": "a", "newString": "b"}),
    ("opencode", "apply_patch", lambda path: {"patchText": patch(f"Update File: {path}")}),
]


class Hook:
    def __init__(self, repo, client="claude", *, cwd=None, env=None, session="one"):
        self.client, self.cwd, self.env, self.session = client, cwd or repo.path, env or {}, session

    def feed(self, content):
        inherited = {name: os.environ[name] for name in os.environ if name.startswith(("PATH", "GIT_"))}
        done = subprocess.run(
            [ARC, "hook", self.client],
            cwd=self.cwd,
            env=inherited | self.env,
            input=content,
            capture_output=True,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None

    def send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": self.session, "cwd": str(self.cwd), **fields}
        return self.feed(json.dumps(payload).encode())

    def call(self, tool, arguments):
        """Why the call is denied, or None."""
        reply = self.send(CLIENTS[self.client].before_tool, tool_name=tool, tool_input=arguments)
        if reply:
            assert reply["decision"] == "block"
            assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
            assert reply["hookSpecificOutput"]["permissionDecisionReason"] == reply["reason"]
        return reply and reply["reason"]

    def edit(self, path):
        _, tool, arguments = next(edit for edit in EDITS if edit[0] == self.client)
        return self.call(tool, arguments(str(path)))

    def shell(self, command):
        return self.call(CLIENTS[self.client].shell_tools[0], {"command": command})

    def note(self):
        reply = self.send(NOTE_EVENTS[self.client], prompt="hello")
        return reply and reply.get("hookSpecificOutput", reply)["additionalContext"]

    def type(self, verb, words=""):
        if self.client == "claude":
            return self.send("UserPromptExpansion", command_name=f"arc:{verb}", command_args=words)
        return self.send("BeforeAgent", prompt=f"/arc:{verb} {words}")

    def end_turn(self):
        return self.send("Stop" if self.client == "claude" else "AfterAgent")
