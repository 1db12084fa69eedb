"""Every form of `status` says the same of a task."""

import pytest
from scratch import Repo

from arc.commands.drop import drop
from arc.commands.pause import pause
from arc.commands.status import status_line


@pytest.mark.parametrize("situation", ["taken up", "paused", "merging"])
def test_an_edit_after_submit_shows_in_every_form(repo, tmp_path, situation):
    task = repo.planned()
    repo.implement(task)
    repo.project.submit()
    assert status_line(repo.store).endswith("waiting")
    repo.git("worktree", "add", str(tmp_path / "beside"))
    if situation == "merging":
        repo.commit()
        beside = Repo(tmp_path / "beside")
        beside.write("src/greet.py", "theirs\n")
        beside.commit()
        repo.git("merge", "beside", check=False)
        assert (repo.path / ".git/MERGE_HEAD").exists()
    else:
        repo.write("src/greet.py", "hello = 2\n")
    if situation == "paused":
        pause(repo.store)
    else:
        assert status_line(repo.store).endswith("working")
        assert Repo(tmp_path / "beside").project.status()["worktrees"][0]["status"] == "working"
    assert repo.project.status()["tasks"][0]["status"] == repo.view(task)["status"] == "working"


def test_queued_tasks_are_listed_in_their_turn(repo):
    ids = [repo.project.new("First")["id"]]
    for title in ("Second", "Third"):
        ids.append(repo.project.new(title, after=ids[-1])["id"])
    pause(repo.store)
    rows = repo.project.status()["tasks"]
    assert [(row["id"], row.get("after")) for row in rows] == list(zip(ids, [None, *ids], strict=False))
    assert f"Third  after {ids[1]}" in repo.run("status").stdout
    drop(repo.store, ids[0], channel="terminal")
    assert [row.get("after") for row in repo.project.status()["tasks"]] == [None, ids[1]]


def test_a_task_that_came_along_from_another_branch_is_marked(repo):
    repo.git("switch", "-c", "topic")
    repo.project.new("Feature")
    assert "belongs to" not in repo.run("status").stdout
    repo.git("switch", "main")
    repo.project.new("Urgent", workflow="do")
    assert "Feature  belongs to the branch topic" in repo.run("status").stdout
