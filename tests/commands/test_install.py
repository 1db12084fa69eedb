"""The manifests, and `arc install --to`. tests/clients installs into the real clients."""

import json
import re

import jsonschema
import pytest
import yaml
from scratch import ROOT, Repo
from skills_ref import validate

from arc.clients import CLIENTS
from arc.commands.install import generate, install, uninstall
from arc.rules.errors import ArcError

STANDARD = ROOT.parent / "shared/agent-plugins-1.0.0"
SKILLS = sorted(path.name for path in (ROOT / "skills").iterdir())


@pytest.fixture
def plugin(tmp_path):
    return tmp_path / "a b (c)" / "한글"


def install_to(folder, client=None, language=None):
    return install(client, folder, language, dry_run=False)


def uninstall_from(folder):
    return uninstall(None, folder, dry_run=False)


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_generated_files_are_current_and_none_is_left_over():
    generated = generate(CLIENTS.values(), python=None)
    tops = {name.partition("/")[0] for name in generated}
    paths = [path for top in tops for path in (ROOT / top, *(ROOT / top).rglob("*")) if path.is_file()]
    on_disk = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in paths}
    assert on_disk == generated, "run `make generate`"


@pytest.mark.skipif(not STANDARD.is_dir(), reason="the Agent Plugins schemas are not beside the checkout")
@pytest.mark.parametrize("name", ["plugin", "mcp"])
def test_a_clone_and_an_installed_folder_conform_to_the_standard(plugin, name):
    install_to(plugin, "codex")
    [schema] = STANDARD.rglob(f"{name}.schema.json")
    for folder in (ROOT, plugin):
        jsonschema.validate(
            json.loads((folder / f"{name}.json").read_bytes()), json.loads(schema.read_bytes())
        )


@pytest.mark.parametrize("client", [None, *CLIENTS])
def test_an_installed_folder_has_each_skill_once_and_no_placeholder(plugin, client):
    install_to(plugin, client)
    files = contents(plugin)
    assert sorted(name for name in files if name.endswith("SKILL.md")) == [
        f"skills/{skill}/SKILL.md" for skill in SKILLS
    ]
    assert not [name for name, content in files.items() if b"${" in content and not name.endswith(".js")]
    assert [name for name in CLIENTS if CLIENTS[name].hooks in files] == ([client] if client else [])


def test_a_dry_run_tells_what_the_real_one_does_and_changes_nothing(repo, plugin):
    planned = repo.json("install", "--to", str(plugin), "--dry-run")["data"]
    assert not plugin.parent.exists()
    assert "Point your client" in repo.run("install", "--to", str(plugin)).stdout
    installed = contents(plugin)
    assert sorted({*installed} - {".arc-installed"}) == planned["files"]
    said = repo.run("uninstall", "--to", str(plugin), "--dry-run").stdout
    assert all(name in said for name in planned["files"]) and contents(plugin) == installed
    assert "is uninstalled" in repo.run("uninstall", "--to", str(plugin)).stdout
    assert not plugin.exists()
    assert "was not installed" in repo.run("uninstall", "--to", str(plugin)).stdout


def test_the_users_own_files_survive(plugin):
    mine = {"notes.txt": b"mine", "skills/mine/SKILL.md": b"mine"}
    for name, content in mine.items():
        (plugin / name).parent.mkdir(parents=True, exist_ok=True)
        (plugin / name).write_bytes(content)
    install_to(plugin)
    first = contents(plugin)
    (plugin / "mcp.json").unlink()
    install_to(plugin)
    assert contents(plugin) == first
    uninstall_from(plugin)
    assert contents(plugin) == mine


@pytest.mark.parametrize("name", ["plugin.json", "skills"])
def test_a_file_in_the_way_is_named_and_nothing_changes(plugin, name):
    plugin.mkdir(parents=True)
    (plugin / name).write_bytes(b"\xffmine")
    with pytest.raises(ArcError, match=re.escape(str(plugin / name))):
        install_to(plugin)
    assert contents(plugin) == {name: b"\xffmine"}


def test_an_edited_file_is_kept_and_named(repo, plugin):
    install_to(plugin)
    skill = plugin / "skills/plan/SKILL.md"
    original = skill.read_bytes()
    skill.write_bytes(b"first")
    assert "would be kept" in repo.run("install", "--to", str(plugin), "--dry-run").stdout
    said = repo.run("install", "--to", str(plugin), env={"COLUMNS": "200"}).stdout
    assert (
        "You had edited skills/plan/SKILL.md. Your version is kept as skills/plan/SKILL.md.edited-1." in said
    )
    assert skill.read_bytes() == original and install_to(plugin)["kept"] == []
    skill.write_bytes(b"second")
    assert uninstall_from(plugin)["kept"] == ["skills/plan/SKILL.md.edited-2"]
    assert sorted(contents(plugin).values()) == [b"first", b"second"]


def test_an_edit_is_kept_where_the_receipt_has_no_digests(plugin):
    install_to(plugin)
    receipt, skill = plugin / ".arc-installed", plugin / "skills/do/SKILL.md"
    receipt.write_text(re.sub("\t.*", "", receipt.read_text()))
    skill.write_text("mine")
    assert "skills/do/SKILL.md.edited-1" in install_to(plugin)["kept"]


def test_a_damaged_receipt_removes_nothing_outside_its_folder(plugin):
    install_to(plugin)
    outside = plugin.parent / "mine"
    outside.write_text("mine")
    with (plugin / ".arc-installed").open("ab") as receipt:
        receipt.write(f"../mine\n{outside}\n".encode() + b"\xff\n")
    uninstall_from(plugin)
    assert outside.exists() and not plugin.exists()


def test_korean_changes_only_the_descriptions_and_is_kept_until_changed(repo, plugin):
    assert repo.run("install", "--to", str(plugin), "--language", "ko").returncode == 0
    install_to(plugin)
    for skill in SKILLS:
        assert validate(plugin / "skills" / skill) == []
        (_, korean, body), (_, english, original) = (
            (folder / "skills" / skill / "SKILL.md").read_text("utf-8").split("---\n", 2)
            for folder in (plugin, ROOT)
        )
        korean, english = yaml.safe_load(korean), yaml.safe_load(english)
        assert re.fullmatch(r"\[Arc\] [가-힣 ]+", korean["description"])
        assert korean | {"description": english["description"]} == english and body == original
    install_to(plugin, language="en")
    assert contents(plugin / "skills") == contents(ROOT / "skills")


def test_a_plugin_of_the_users_in_opencodes_folder_is_left_alone(repo, tmp_path):
    home = Repo(tmp_path / "home")
    home.write("bin/opencode", "")
    (home.path / "bin/opencode").chmod(0o755)
    home.write(".config/opencode/plugins/arc.js", "mine")
    env = {"HOME": str(home.path), "PATH": str(home.path / "bin"), "XDG_CONFIG_HOME": "", "XDG_DATA_HOME": ""}
    for verb in ("install", "uninstall"):
        assert repo.json(verb, "opencode", env=env)["error"]["code"] == "name_taken"
    assert home.read(".config/opencode/plugins/arc.js") == "mine" and not (home.path / ".local").exists()


def test_wrong_usage_and_a_missing_client_say_what_to_do(repo, tmp_path):
    env = {"HOME": str(tmp_path / "home"), "PATH": str(tmp_path / "empty")}
    assert "--to" in repo.json("install", env=env)["error"]["message"]
    assert "gemini" in repo.json("install", "cursor", env=env)["error"]["message"]
    error = repo.json("install", "codex", env=env)["error"]
    assert error["code"] == "client_missing" and "--to" in error["hint"]
    assert not (tmp_path / "home").exists()
