"""Commits that git's usual commands did not make in this checkout: those of other work trees and other tools."""

import os
import subprocess

import pytest
from changing import HELLO, OTHER, at_the_gate, listed, others_commit, others_push, work_of
from scratch import Repo

BOTH = (["src/greet.py", "unplanned.py"], ["unplanned.py"])


def work(repo):
    repo.replace("src/greet.py", '"hi"', '"hello"')
    repo.write("unplanned.py", "x\n")


def worktree(repo, place=".claude/worktrees/w1", branch="w1"):
    repo.git("worktree", "add", "-b", branch, place)
    return Repo((repo.path / place).resolve())


@pytest.mark.parametrize("way", ["merge w1", "merge --no-ff w1", "pull . w1", "rebase w1", "reset w1"])
def test_work_merged_back_from_a_worktree_is_listed(here, way):
    task, side = here.planned(), worktree(here)
    work(side)
    side.commit("Planned", "src/greet.py")
    side.commit("Unplanned")
    assert listed(here, task) == ([], [])
    here.git(*way.replace("reset", "reset --keep").split())
    here.git("worktree", "remove", str(side.path))
    here.git("branch", "-d", "w1")
    assert listed(here, task) == BOTH


def test_a_worktrees_commits_stay_listed_after_a_push_and_what_it_pulled_is_not(here):
    task, side = here.planned(), worktree(here, "../side")
    work(side)
    side.commit()
    others_push(here)
    side.git("rebase", "origin/main")
    side.git("push", "origin", "HEAD:main")
    others_commit(here)
    here.git("pull")
    assert listed(here, task) == BOTH


def test_a_side_branch_that_is_merged_back_is_listed(repo):
    task = repo.planned()
    repo.git("checkout", "-b", "side")
    work(repo)
    repo.commit("Work", "src", "unplanned.py")
    repo.git("checkout", "main")
    repo.git("merge", "side")
    assert listed(repo, task) == BOTH


def test_what_reaches_the_trunk_is_not_the_work_of_a_task_in_a_worktree(repo):
    side = worktree(repo, "../side")
    task = side.planned()
    work(side)
    side.commit()
    repo.write("theirs.py", "x\n")
    repo.commit()
    side.git("rebase", "main")
    assert listed(side, task) == BOTH
    repo.git("merge", "w1")
    assert listed(side, task) == BOTH


def test_a_worktree_under_the_project_is_no_change_even_if_staged(repo):
    task = repo.planned()
    work(worktree(repo))
    repo.git("add", "-A")
    assert listed(repo, task) == ([], [])


@pytest.mark.parametrize("committed", [True, False])
def test_an_open_task_is_carried_on_in_a_new_worktree(repo, committed):
    task = repo.planned()
    repo.write("unplanned.py", "x\n")
    repo.commit("Begun", *([] if committed else ["unplanned.py"]))
    side = worktree(repo)
    side.project.resume(task)
    side.write("src/greet.py", HELLO)
    side.commit()
    assert at_the_gate(side, task) == BOTH


@pytest.mark.parametrize(
    ("reworded", "theirs"),
    [("HEAD", []), ("HEAD~", ["src/other.py", "theirs.py"])],
    ids=["own", "a colleague's"],
)
def test_rewording_lists_too_much_only_if_it_rewrites_a_pulled_commit(
    newest_git, here, reworded, theirs, monkeypatch
):
    task = here.planned()
    work(here)
    here.commit("Work", "src", "unplanned.py")
    others_commit(here)
    here.git("pull", "--rebase")
    monkeypatch.setenv("GIT_EDITOR", "echo Reworded >")
    here.git("history", "reword", reworded)
    assert here.git("log", "-1", "--format=%s", reworded) == "Reworded"
    assert listed(here, task)[1] == [*theirs, "unplanned.py"]


JJ_SITUATIONS = {
    "snapshot": ["status"],
    "commit": ["commit -m Work"],
    "describe": ["commit -m Work", "describe -m Better @-"],
    "split": ["commit -m Planned src", "commit -m Rest"],
    "squash into an older commit": ["squash --ignore-immutable -u"],
    "rebase": ["commit -m Work", "others", "git fetch", "rebase -d main@origin"],
    "rebase uncommitted": ["others", "git fetch", "rebase -d main@origin"],
    "merge": ["commit -m Work", "others", "git fetch", "new @- main@origin", "commit -m Merge"],
    "push, then fetch": [
        *("commit -m Work", "bookmark set main -r @-", "git push"),
        *("others", "git fetch", "new main@origin"),
    ],
    "reword a colleague's": [
        *("others", "git fetch", "rebase -d main@origin"),
        "describe --ignore-immutable -m Better @-",
    ],
}


@pytest.mark.parametrize("situation", JJ_SITUATIONS)
def test_jj(newest_git, here, situation, tmp_path):
    def jj(command):
        settings = {"JJ_USER": "Developer", "JJ_EMAIL": "developer@example.com", "JJ_CONFIG": os.devnull}
        environment = os.environ | settings | {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
        done = subprocess.run(["jj", *command.split()], cwd=here.path, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr

    jj("git init --colocate")
    jj("bookmark track main@origin")
    task = here.planned()
    work(here)
    here.write("src/other.py", OTHER + "UNPLANNED = 1\n")
    for command in JJ_SITUATIONS[situation]:
        others_commit(here) if command == "others" else jj(command)
    unplanned = ["src/other.py", "unplanned.py"]
    if situation == "reword a colleague's":  # their commit is now one that was made here
        unplanned.insert(1, "theirs.py")
    assert listed(here, task) == (["src/greet.py", *unplanned], unplanned)


def test_a_fix_on_the_trunk_to_a_planned_file_leaves_approved_work_approved(repo):
    repo.git("checkout", "-b", "topic")
    task = repo.implemented()
    repo.commit()
    repo.git("checkout", "main")
    repo.replace("src/greet.py", "# line 1\n", "# fixed\n")
    repo.commit("Fix", "src")
    repo.git("checkout", "topic")
    repo.git("rebase", "main")
    assert work_of(repo, task).changes.approved == ["src/greet.py"]


def test_a_worktrees_commits_stay_listed_when_the_task_leaves_the_trunk(repo):
    task, side = repo.planned(), worktree(repo, "../side")
    work(side)
    side.commit()
    repo.git("merge", "w1")
    repo.git("checkout", "-b", "topic")
    assert listed(repo, task) == BOTH


def test_a_file_slipped_into_a_merge_stays_listed_once_others_build_on_it(here):
    task = here.planned()
    here.replace("src/greet.py", '"hi"', '"hello"')
    here.commit("Work", "src")
    others_push(here)
    here.git("merge", "--no-commit", "origin/main")
    here.write("src/other.py", here.read("src/other.py") + "UNPLANNED = 1\n")
    here.commit("Merge", "src")
    here.git("push")
    others_commit(here)
    here.git("pull")
    assert listed(here, task) == (["src/greet.py", "src/other.py"], ["src/other.py"])
    assert work_of(here, task).compared == {"src/greet.py": (1, 1, None), "src/other.py": (1, 0, None)}


def test_what_another_clone_adds_to_the_tasks_branch_is_listed(here, upstream, tmp_path):
    here.git("checkout", "-b", "topic")
    task = here.planned()
    here.commit()
    here.git("push", "-u", "origin", "topic")
    colleague = upstream.clone(tmp_path / "colleague", "--branch", "topic")
    work(colleague)
    colleague.commit()
    colleague.git("push")
    here.git("pull")
    assert listed(here, task) == BOTH


def test_a_file_that_was_sent_back_is_still_listed_in_a_fresh_clone(repo, tmp_path):
    task = repo.planned()
    work(repo)
    repo.commit("Work", "src", "unplanned.py")
    at_the_gate(repo, task)
    repo.reject("Not that file")
    repo.commit()
    fresh = repo.clone(tmp_path / "fresh")
    fresh.project.resume(task)
    assert listed(fresh, task) == BOTH


def test_a_new_worktree_knows_what_its_repository_has_fetched(upstream, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        here = upstream.clone(tmp_path / "here")
    here.upstream, task = upstream, here.planned()
    others_commit(here)
    here.git("pull")
    work(here)
    here.commit("Work", "src", "unplanned.py")
    side = worktree(here)
    side.project.resume(task)
    assert listed(side, task) == BOTH
