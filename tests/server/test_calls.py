"""Which project a call means, and which files it may name."""

import os

import pytest
from scratch import ROOT, Repo
from server.connecting import connected

pytestmark = pytest.mark.anyio


async def test_from_the_plugins_folder_it_serves_two_worktrees_and_writes_nothing_there(repo, tmp_path):
    plugin, second = tmp_path / "plugin", tmp_path / "second"
    plugin.mkdir()
    (plugin / "plugin.json").write_bytes((ROOT / "plugin.json").read_bytes())
    repo.git("worktree", "add", str(second))
    async with connected(plugin) as call:
        assert (await call("new", title="Lost"))["code"] == "no_project"
        assert (await call("new", title="Lost", project="."))["code"] == "no_project"
        ids = {
            path: (await call("new", title="One", project=str(path)))["id"] for path in (repo.path, second)
        }
        for path, id in ids.items():
            assert [row["id"] for row in (await call("status", project=str(path)))["tasks"]] == [id]
    assert os.listdir(plugin) == ["plugin.json"]


async def test_a_folder_outside_git_is_a_project_only_once_it_is_named(tmp_path):
    (tmp_path / "notes").mkdir()
    async with connected(tmp_path) as call:
        for unnamed in ({}, {"project": ""}, {"project": "."}, {"project": "notes"}):
            assert (await call("new", title="Lost", **unnamed))["code"] == "no_project"
        for tool in ("status", "resume", "verify", "submit", "log"):
            assert "Pass `project`" in (await call(tool))["hint"]
        assert [path.name for path in tmp_path.rglob("*")] == ["notes"]

        task = await call("new", title="Found", project=str(tmp_path))
        assert (await call("status"))["active"] == task["id"]


async def test_a_home_folder_that_is_kept_in_git_is_no_project(repo, monkeypatch):
    monkeypatch.setenv("HOME", str(repo.path))
    async with connected(repo.path / "src") as call:
        assert (await call("new", title="Lost"))["code"] == "no_project"
    assert not list(repo.path.rglob(".arc"))


async def test_in_a_repository_only_a_first_task_makes_arcs_folder(tmp_path):
    repo = Repo.create(tmp_path, commit=False)
    async with connected(repo.path / "src") as call:
        for tool in ("status", "resume", "verify", "submit", "log"):
            await call(tool)
        assert not list(repo.path.rglob(".arc"))
        await call("new", title="First")
    assert (repo.path / ".arc").is_dir() and not (repo.path / "src/.arc").exists()


async def test_source_is_a_document_of_the_project_or_a_clients_plan(repo, tmp_path, monkeypatch):
    home = tmp_path / "someone"
    monkeypatch.setenv("HOME", str(home))
    (home / ".claude/plans").mkdir(parents=True)
    for path in (home / ".netrc", home / "diary.md", repo.path / ".env"):
        path.write_text("A secret.")
    for path in (home / ".claude/plans/mine.md", repo.path / "issue.txt"):
        path.write_text("Greet in Korean.")
    for link in (home / ".claude/plans/link.md", repo.path / "link.md"):
        link.symlink_to(home / "diary.md")

    async with connected(repo.path) as call:
        around = os.path.relpath(home / "diary.md", repo.path)
        for name in ("~/.netrc", "~/diary.md", around, ".env", "link.md", "~/.claude/plans/link.md"):
            assert "--from" in (await call("new", title="Leak", source=name))["hint"]
        assert "--from" in (await call("new", title="Leak", source=".netrc", project=str(home)))["hint"]
        for name in ("issue.txt", "~/.claude/plans/mine.md"):
            task = await call("new", title="Korean", source=name)
            assert "Greet in Korean." in repo.read(task["artifacts"]["plan"])
