"""`arc doctor` on a plugin's folder. tests/clients has what only a real client can tell it."""

import json
import sys

import pytest
from scratch import ROOT, Repo

from arc.clients import CLIENTS
from arc.commands import doctor
from arc.commands.doctor import examine
from arc.commands.install import install

OLD_SKILL = '---\nname: arc-plan\ndescription: "[Arc] Plan a feature"\n---\n'


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    return Repo(tmp_path / "home")


@pytest.fixture
def plugin(tmp_path):
    install("copilot", tmp_path / "a b (c)", None, dry_run=False)
    return Repo(tmp_path / "a b (c)")


def faults(repo, folder, client="copilot"):
    findings = examine(repo.path, client, folder)["findings"]
    return [
        (finding["check"], f"{finding['text']} {finding['fix']}") for finding in findings if finding["fix"]
    ]


def test_a_sound_install_passes_and_every_part_is_listed_with_its_cost(repo, plugin):
    repo.drafted()
    status = repo.git("status", "--porcelain", "--untracked-files=all")
    report = repo.json("doctor", "copilot", "--folder", str(plugin.path))["data"]
    assert [f["check"] for f in report["findings"] if not f["fix"]] == [
        "store",
        "version",
        "server",
        "hook",
        "skills",
    ]
    parts = {(part["kind"], part["name"]): part for part in report["parts"]}
    assert {("agent", "verifier"), ("hook", "PreToolUse"), ("tool", "submit")} <= set(parts)
    for skill in (ROOT / "skills").iterdir():
        part = parts["skill", skill.name]
        assert 0 < part["always"] < part["on_use"] < (skill / "SKILL.md").stat().st_size
    assert repo.git("status", "--porcelain", "--untracked-files=all") == status


def test_each_fault_is_named_with_its_fix(repo, plugin, home):
    state = f".arc/states/{repo.drafted()}.state.json"
    repo.write(state, "{")
    plugin.write("plugin.json", json.dumps(json.loads(plugin.read("plugin.json")) | {"version": "0.0.1"}))
    plugin.write("scripts/arc", "#!/bin/sh\necho 'No module named mcp' >&2\n")
    plugin.replace(CLIENTS["copilot"].hooks, " hook ", " --version ")
    home.write(".copilot/skills/arc-plan/SKILL.md", OLD_SKILL)
    repo.write(".github/skills/docs/SKILL.md", "---\nname: docs\ndescription: Ours\n---\n")
    repo.write(".github/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ours\n---\n")

    done = repo.run("doctor", "copilot", "--folder", str(plugin.path), env={"COLUMNS": "400"})
    assert done.returncode == 1 and done.stdout.count("✗") == done.stdout.count("Fix: ") == 6, done.stdout
    for words in (
        f"git restore {state}",
        "The plugin is version 0.0.1",
        "does not answer a handshake. No module named mcp",
        "does not deny a trial edit",
        ".copilot/skills/arc-plan hides",
        ".github/skills/docs hides",
        "tool  submit",
    ):
        assert words in done.stdout


def test_a_placeholder_that_the_client_leaves_unexpanded(repo, plugin):
    [(check, text)] = faults(repo, ROOT, None)
    assert check == "server" and "${PLUGIN_ROOT}" in text and "arc install --to" in text
    plugin.replace("mcp.json", "./scripts", "${extensionPath}/scripts")
    plugin.replace(CLIENTS["copilot"].hooks, "-P", "${extensionPath}")
    found = faults(repo, plugin.path)
    assert [check for check, text in found if "placeholder ${extensionPath}" in text] == ["server", "hook"]


def test_a_server_that_hangs_and_a_hook_whose_python_is_gone(repo, plugin, monkeypatch):
    monkeypatch.setattr(doctor, "PATIENCE_SECONDS", 1)
    plugin.write("scripts/arc", "#!/bin/sh\nwhile read -r _; do :; done\n")
    plugin.replace(CLIENTS["copilot"].hooks, sys.executable, "/gone/python")
    found = dict(faults(repo, plugin.path))
    assert "handshake" in found["server"] and "The hook does not" in found["hook"]


def test_damaged_files_are_findings_and_not_crashes(repo, plugin):
    repo.write(".arc/config.yaml", "require_task: maybe\n")
    plugin.write("plugin.json", "")
    plugin.write("mcp.json", '{"mcpServers": []}')
    plugin.write(CLIENTS["copilot"].hooks, b"\xff")
    (plugin.path / "skills/plan/SKILL.md").unlink()
    error = repo.json("doctor", "copilot", "--folder", str(plugin.path))["error"]
    assert error["code"] == "unhealthy" and "arc install copilot" in error["hint"]
    for name in ("config.yaml", "plugin.json", "the server", "hooks.json", "the skill plan"):
        assert name in error["message"]
