"""The hook commands that an install on Windows writes, run in real PowerShell or with no shell."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from packages import CHECKOUT
from scratch import lacking

from arc.clients import CLIENTS, plugin
from arc.clients.plugin import hook_words
from arc.commands.doctor import deny_trial_edit, examine
from arc.commands.install import generate, install

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the odd path is made with a symbolic link")


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setenv("PATH", f"{CHECKOUT / '.tools/powershell/bin'}{os.pathsep}{os.environ['PATH']}")
    if not shutil.which("pwsh"):
        lacking("PowerShell not found: run .ci/install-clients")
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setattr(plugin, "WINDOWS", True)


@pytest.fixture
def python(tmp_path):
    home = tmp_path / "홍 길동's $HOME (x86) ’`&"
    home.symlink_to(sys.prefix)
    return str(home / os.path.relpath(sys.executable, sys.prefix))


def first_hook(client, python):
    hooks = json.loads(generate([client], python)[client.hooks])["hooks"]
    return hooks[client.before_tool][0]["hooks"][0]


@pytest.mark.parametrize("name", CLIENTS)
def test_the_hook_denies_whatever_pythons_path_holds(windows, python, name):
    words = hook_words(first_hook(CLIENTS[name], python))
    assert words[0] == (shutil.which("pwsh") if name in ("codex", "copilot", "gemini") else python)
    deny_trial_edit(words, name)


def test_powershell_passes_on_a_korean_name_and_an_edit_that_is_allowed(windows, python, repo):
    repo.planned(files=["src/인사.py"])
    words = hook_words(first_hook(CLIENTS["gemini"], python))
    call = {
        "hook_event_name": "BeforeTool",
        "tool_name": "write_file",
        "tool_input": {"file_path": "src/인사.py"},
    }
    done = subprocess.run(
        words, cwd=repo.path, input=json.dumps(call, ensure_ascii=False).encode(), capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_clones_command_runs_in_powershell_too(windows, bare_path, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{bare_path[0]}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "홍 길동 (1)").symlink_to(CHECKOUT)
    words = hook_words(first_hook(CLIENTS["gemini"], None))
    root = str(tmp_path / "홍 길동 (1)")
    deny_trial_edit([word.replace("${extensionPath}", root) for word in words], "gemini")


def test_doctor_finds_a_command_that_only_a_posix_shell_can_run(windows, python, repo, tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(plugin, "WINDOWS", False)
        elsewhere.setattr(sys, "executable", python)
        install("gemini", tmp_path / "plugin", None, dry_run=False)
    findings = examine(repo.path, "gemini", tmp_path / "plugin")["findings"]
    assert [finding["check"] for finding in findings if finding["check"] != "skills" and finding["fix"]] == [
        "hook"
    ]


@pytest.mark.parametrize("python", [None, "/gone/python"], ids=["uv fails", "Python is gone"])
@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "gemini"])
def test_a_hook_that_cannot_start_blocks_nothing(bare_path, name, python):
    groups = json.loads(generate([CLIENTS[name]], python)[CLIENTS[name].hooks])["hooks"]
    groups.pop("ElicitationResult", None)  # it follows a dialog of Arc's server, which cannot start either
    for hook in (hook for [group] in groups.values() for hook in group["hooks"]):
        if "args" in hook:  # Claude Code goes on if it cannot start the program
            assert (name, hook["command"]) == ("claude", python)
        else:  # with no plugin's folder uv exits with 2
            env = {"PATH": os.pathsep.join(map(str, bare_path)), "UV_NO_CACHE": "1"}
            done = subprocess.run(hook_words(hook), env=env, capture_output=True)
            assert (done.returncode, done.stdout) == (0, b"") and done.stderr
