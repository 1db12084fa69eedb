"""Every form of `status` says the same of a task."""

import pytest
from scratch import Repo

from arc.verbs import decisions, status


@pytest.mark.parametrize("situation", ["taken up", "paused", "merging"])
def test_an_edit_after_submit_shows_in_every_form(repo, tmp_path, situation):
    task = repo.planned()
    repo.implement(task)
    repo.project.submit()
    assert status.line(repo.store).endswith("waiting")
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
        decisions.pause(repo.store)
    else:
        assert status.line(repo.store).endswith("working")
        assert Repo(tmp_path / "beside").project.status()["worktrees"][0]["status"] == "working"
    assert repo.project.status()["tasks"][0]["status"] == repo.view(task)["status"] == "working"
