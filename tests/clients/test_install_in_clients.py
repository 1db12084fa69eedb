"""Install, upgrade, doctor and uninstall, with each client's own plugin commands."""

import json
import sys

import pytest
from drivers import DRIVERS
from packages import OLD_VERSION, files_in
from scratch import ARC
from scripted_model import Call

pytestmark = pytest.mark.clients
EACH_CLIENT = pytest.mark.parametrize("client", DRIVERS, indirect=True)
HOOKS_OFF = {"claude": {"disableAllHooks": True}, "gemini": {"hooksConfig": {"disabled": ["arc"]}}}


def arc(client, command, *arguments):
    reply = json.loads(client.box.run(command, *arguments, client.name, "--json", check=False).stdout)
    return reply.get("data") or reply["error"]


@EACH_CLIENT
def test_the_users_settings_survive_install_upgrade_and_uninstall(client, packages):
    home = client.box.home
    settings, folder = home / client.settings, home / ".local/share/arc-workflow" / client.name
    client.add_clone(packages.clone)  # which `arc install` must replace, or doctor would find its version
    original = settings.read_bytes()
    client.box.env.pop("GEMINI_CLI_TRUST_WORKSPACE", None)
    planned = arc(client, packages.old_arc, "install", "--dry-run")
    assert settings.read_bytes() == original and not folder.exists()
    assert arc(client, packages.old_arc, "install", "--language", "ko") == planned | {"dry_run": False}
    assert not list(home.glob(".gemini/trustedFolders*")), "installing must not trust the current folder"

    switch = f".{client.name}/settings.json"
    client.repo.write(switch, json.dumps(HOOKS_OFF.get(client.name, {})))
    faults = arc(client, packages.arc, "doctor")["message"]
    (client.repo.path / switch).unlink()
    assert (f"{switch} turns Arc's hooks off" in faults) == (client.name in HOOKS_OFF)
    assert f"The plugin is version {OLD_VERSION}" in faults
    assert ("untrusted" in faults) == (client.name == "codex")
    arc(client, packages.arc, "install")
    assert not (folder / "skills/plan/outdated.md").exists()
    if client.name == "codex":
        client.repo.drafted()
        terminal = client.interactive()  # where the person trusts the hooks
        client.say(terminal, "where were we")
        assert '"Say hello", in plan' in client.model.heard()
        terminal.close()
    report = arc(client, packages.arc, "doctor")
    assert "parts" in report, report
    assert "기능 추가" in next(part["purpose"] for part in report["parts"] if part["name"] == "plan")

    upgraded = settings.read_bytes()
    assert arc(client, packages.arc, "install")["files"] and settings.read_bytes() == upgraded
    assert arc(client, packages.arc, "uninstall")["commands"] and not folder.exists()
    assert arc(client, packages.arc, "uninstall")["commands"] == []
    assert b"KEEP" in original and b"KEEP" in settings.read_bytes()
    assert b"arc-workflow/" not in settings.read_bytes()


@EACH_CLIENT
def test_settings_that_cannot_be_parsed_are_left_as_they_are(client, packages):
    settings = client.box.home / client.settings
    broken = settings.read_bytes() + b'\n{"half": '
    settings.write_bytes(broken)
    reply = arc(client, packages.arc, "install")
    if client.name != "opencode":  # whose settings an install never reads
        assert settings.name in reply["message"] and reply["hint"]
    assert settings.read_bytes() == broken


@pytest.mark.parametrize("client", ["claude", "copilot"], indirect=True)
def test_a_clone_as_a_plugin_folder_holds_the_gate_though_its_server_cannot_start(client, packages):
    client.box.env["UV_OFFLINE"] = "1"  # and its cache is empty
    client.repo.drafted()
    before = files_in(packages.clone)
    client.model.play(*client.change("README.md", "# Greeter"))
    client.headless("say hello", "--plugin-dir", packages.clone)
    assert "has no approved plan" in client.model.results[-1] and files_in(packages.clone) == before
    assert "[Arc] Use" in client.model.heard() and '"Say hello", in plan' in client.model.heard()


@pytest.mark.parametrize("client", ["opencode"], indirect=True)
def test_with_both_routes_in_opencode_only_the_installed_folder_acts(client, packages):
    client.add_clone(packages.clone)
    client.box.run(ARC, "install", "opencode")
    client.repo.drafted()
    patch = "*** Begin Patch\n*** Delete File: README.md\n*** End Patch"
    client.model.play(Call("apply_patch", {"patchText": patch}))
    client.headless("say hello", "--model", "scripted/gpt-5.5")  # a name that is given apply_patch
    heard = client.model.heard()
    assert heard.count('"Say hello", in plan') == 1 and str(packages.clone) not in heard
    assert "verifier: [Arc]" in heard and "Arc denies this edit of README.md" in client.model.results[0]


@pytest.mark.parametrize("client", ["claude"], indirect=True)
def test_claude_codes_validator_passes_both_routes(client, packages):
    client.box.run(packages.arc, "install", "claude", "--to", client.box.home / "plugin")
    client.box.run("claude", "plugin", "validate", "--strict", client.box.home / "plugin")
    client.box.run("claude", "plugin", "validate", packages.clone)  # it warns of Gemini's hooks file


@EACH_CLIENT
def test_with_arcs_python_gone_other_projects_go_on(client, tmp_path):
    (tmp_path / "venv").symlink_to(sys.prefix)
    client.box.run(tmp_path / "venv/bin/python", "-m", "arc", "install", client.name)
    (tmp_path / "venv").unlink()
    client.model.play(client.write("src/new.py", "NEW = 1\n"))
    client.headless("write it")
    assert client.repo.read("src/new.py") == "NEW = 1\n"
