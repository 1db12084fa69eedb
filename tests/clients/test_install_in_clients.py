"""Install, upgrade, doctor and uninstall, with each client's own plugin commands."""

import json

import pytest
from drivers import DRIVERS
from packages import OLD_VERSION

pytestmark = [pytest.mark.clients, pytest.mark.parametrize("client", DRIVERS, indirect=True)]


def arc(client, command, *arguments):
    reply = json.loads(client.box.run(command, *arguments, client.name, "--json", check=False).stdout)
    return reply.get("data") or reply["error"]


def test_the_users_settings_survive_install_upgrade_and_uninstall(client, packages):
    home = client.box.home
    settings, folder = home / client.settings, home / ".local/share/arc-workflow" / client.name
    original = settings.read_bytes()
    planned = arc(client, packages.old_arc, "install", "--dry-run")
    assert settings.read_bytes() == original and not folder.exists()
    assert arc(client, packages.old_arc, "install", "--language", "ko") == planned | {"dry_run": False}

    faults = arc(client, packages.arc, "doctor")["message"]
    assert f"The plugin is version {OLD_VERSION}" in faults
    assert ("untrusted" in faults) == (client.name == "codex")
    arc(client, packages.arc, "install")
    assert not (folder / "skills/plan/outdated.md").exists()
    if client.name == "codex":
        client.interactive()  # where the person trusts the hooks
    report = arc(client, packages.arc, "doctor")
    assert "parts" in report, report
    assert "기능 추가" in next(part["purpose"] for part in report["parts"] if part["name"] == "plan")

    upgraded = settings.read_bytes()
    assert arc(client, packages.arc, "install")["files"] and settings.read_bytes() == upgraded
    assert arc(client, packages.arc, "uninstall")["commands"] and not folder.exists()
    assert arc(client, packages.arc, "uninstall")["commands"] == []
    assert b"KEEP" in original and b"KEEP" in settings.read_bytes()
    assert b"arc-workflow/" not in settings.read_bytes()


def test_settings_that_cannot_be_parsed_are_left_as_they_are(client, packages):
    settings = client.box.home / client.settings
    broken = settings.read_bytes() + b'\n{"half": '
    settings.write_bytes(broken)
    error = arc(client, packages.arc, "install")
    assert settings.name in error["message"] and error["hint"]
    assert settings.read_bytes() == broken


def test_arc_install_takes_over_from_a_clone(client, packages):
    client.add_clone(packages.clone)
    folder = arc(client, packages.arc, "install")["folder"]
    client.repo.drafted()
    client.model.play(client.write("src/early.py", "EARLY = 1\n"))
    client.headless("say hello")
    assert client.model.results[0].count("has no approved plan") == 1, folder
