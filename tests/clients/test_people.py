import os

import pytest

from arc.clients import agent_in, agent_mark, attends, is_terminal


@pytest.mark.parametrize(
    ("variable", "client"),
    [
        ("CLAUDE_CODE_CHILD_SESSION", "claude"),
        ("CODEX_THREAD_ID", "codex"),
        ("COPILOT_CLI", "copilot"),
        ("GEMINI_CLI", "gemini"),
        ("OPENCODE", "opencode"),
        ("QWEN_CODE", "other"),
        ("AMP_CURRENT_THREAD_ID", "other"),
        ("CURSOR_AGENT", "other"),
        ("AI_AGENT", "other"),
    ],
)
def test_an_agents_shell_is_known_by_its_mark(variable, client):
    environment = {"HOME": "/home/me", variable: "1"}
    assert (agent_in(environment), agent_mark(environment)) == (client, variable)
    assert agent_in({variable: ""}) is None


def test_a_person_in_an_editors_terminal_is_no_agent():
    editor = {"CLAUDECODE": "1", "CLAUDE_CODE_SSE_PORT": "1234", "OPENCODE_CALLER": "vscode"}
    assert (agent_in(editor), agent_mark(editor)) == (None, None)
    assert attends("gemini", editor | {"GEMINI_SESSION_ID": "one"})


def test_a_session_that_another_agent_started_is_not_attended():
    assert not attends("gemini", {"GEMINI_SESSION_ID": "one", "OPENCODE": "1"})


@pytest.mark.skipif(os.name == "nt", reason="it needs a pseudo-terminal")
def test_only_a_terminal_is_a_terminal():
    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal, open(os.devnull) as nothing:
        assert [is_terminal(stream) for stream in (terminal, nothing, None)] == [True, False, False]
