"""A task survives git, and a switch of branch raises no alarm."""

import shutil
import subprocess

import pytest
from scratch import Repo, plan_text, refused

from arc.commands.pause import pause
from arc.commands.status import status_line
from arc.hook import guard
from arc.hook.note import session_note


def problems(repo):
    return [problem["code"] for problem in repo.project.status()["problems"]]


def delete_files_of(repo, task):
    for path in repo.path.glob(f".arc/[ps]*/{task}*"):
        path.unlink()


@pytest.mark.parametrize("move", ["clean -fd", "clean -fdx", "stash -u", "stash --all"])
def test_a_task_that_git_removed_still_guards_and_comes_back(repo, move):
    task = repo.planned()
    state, plan = repo.state(task), repo.plan_path()
    repo.git(*move.split())

    assert problems(repo) == ["lost_task"] and status_line(repo.store) == f"{task} lost"
    assert repo.denial("src/greet.py") is None
    hint = refused("lost_task", repo.project.submit).hint
    for text in (
        hint,
        repo.denial("src/other.py"),
        repo.denial(plan),
        session_note(str(repo.path), "claude"),
    ):
        assert f"`resume {task}`" in text and "`arc pause`" in text
    assert guard.judge_command("arc pause", str(repo.path))
    refused("lost_task", repo.project.step, "S1", task=task[:4])

    assert repo.project.resume()["status"] == "working"
    assert (repo.state(task), repo.read(plan), problems(repo)) == (state, plan_text(), [])


@pytest.mark.parametrize("move", ["checkout -- .", "reset --hard", "stash"])
def test_a_rejection_that_git_took_back_comes_back(repo, move):
    task = repo.drafted()
    repo.project.submit()
    repo.commit()
    repo.write(repo.plan_path(), plan_text(["src/**"]))
    repo.project.submit()
    repo.reject("Too wide")
    repo.git(*move.split())
    assert "older version" in refused("lost_task", repo.approve, task).message
    assert guard.waiting_tasks(str(repo.path)) == []
    assert repo.project.resume()["rejection"]["reason"] == "Too wide"
    assert repo.read(repo.plan_path()) == plan_text(["src/**"])


def test_restoring_overwrites_no_text_that_git_lacks(repo):
    task = repo.drafted()
    plan = repo.plan_path()
    repo.commit()
    repo.project.submit()
    repo.git("checkout", "--", ".")
    repo.write(plan, "Written since.\n")
    repo.project.resume(task)
    assert repo.read(plan) == "Written since.\n" and problems(repo) == []


def test_a_draft_that_status_saw_comes_back(repo):
    repo.drafted()
    plan = repo.plan_path()
    repo.git("clean", "-fdx")
    repo.project.resume()
    assert repo.read(plan) == plan_text()


def test_a_package_of_a_monorepo_is_found_after_its_folder_was_cleaned(repo):
    (repo.path / "src/.arc").mkdir()
    package = Repo(repo.path / "src")
    task = package.planned(files=["greet.py"], check=None)
    repo.git("clean", "-fdx")
    assert package.denial("other.py") and package.project.resume()["id"] == task


def test_cleaning_around_a_committed_task_loses_nothing(repo):
    repo.write("README.md", "Dirty before.\n")
    task = repo.planned()
    repo.commit("Plan", ".arc")
    repo.git("clean", "-fdx")
    assert repo.denial("src/other.py")
    repo.implement(task)
    assert repo.project.submit()["out_of_scope"] == [] and problems(repo) == []


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("resumed", [False, True])
def test_the_hint_for_a_stash_leads_to_a_clean_pop(repo, committed, resumed):
    task = repo.planned()
    if committed:
        repo.commit()
    repo.implement(task)
    repo.git("stash", "-u")
    assert "`git stash pop`" in refused("lost_task", repo.project.submit).hint
    if resumed:
        repo.project.resume()
        repo.project.reopen("plan")
        delete_files_of(repo, task)
    repo.git("stash", "pop")
    assert repo.project.resume()["phase"] == ("plan" if resumed else "impl")
    assert problems(repo) == [] and "hello" in repo.read("src/greet.py")


@pytest.mark.parametrize("way", ["lacks it", "older", "stashed", "detached"])
def test_a_switch_of_branch_is_no_loss(repo, way, monkeypatch):
    task = repo.drafted()
    if way == "older":
        repo.commit()
    repo.project.submit()
    repo.approve(task)
    repo.git("switch", "-c", "topic")
    repo.git("stash", "-u") if way == "stashed" else repo.commit()
    repo.git("switch", "main", *(["--detach"] if way == "detached" else []))
    assert problems(repo) == []
    if way != "older":
        assert "another branch" in refused("no_such_task", repo.project.resume, task).message
        with monkeypatch.context() as patch:
            patch.delattr(subprocess, "Popen")
            assert repo.denial("src/other.py") is None

    repo.git("switch", "topic")
    if way == "stashed":
        repo.git("stash", "pop")
    assert problems(repo) == [] and repo.view()["phase"] == "impl"
    shutil.rmtree(repo.path / ".arc")
    assert repo.project.resume()["phase"] == "impl"


def test_a_clean_after_a_new_branch_is_a_loss(repo):
    repo.planned()
    repo.git("switch", "-c", "topic")
    repo.git("clean", "-fd")
    assert problems(repo) == ["lost_task"]


def test_an_urgent_job_goes_on_beside_a_lost_task(repo):
    repo.planned()
    repo.git("stash", "-u")
    repo.planned("do", files=["README.md"], check=None)
    repo.write("README.md", "Urgent.\n")
    assert repo.project.submit()["status"] == "done"


def test_removing_arc_on_purpose_takes_one_pause(repo):
    task = repo.planned()
    shutil.rmtree(repo.path / ".arc")
    assert pause(repo.store) == [task]
    assert not (repo.path / ".arc").exists()
    assert repo.denial("src/other.py") is None and problems(repo) == []
    assert repo.project.resume(task)["phase"] == "impl"


@pytest.mark.parametrize("move", ["clean -fd", "clean -fdx", "reset --hard"])
def test_a_finished_task_comes_back_until_it_is_committed(repo, move):
    def records():
        return {path: path.read_bytes() for path in repo.path.glob(f".arc/[prs]*/{task}*")}

    task = repo.planned("do")
    if move == "reset --hard":
        repo.commit()
    repo.implement(task)
    assert repo.project.submit()["status"] == "done" and problems(repo) == []
    before = records()
    repo.git(*move.split())
    assert problems(repo) == ["lost_task"] and repo.denial("a.txt") is None
    assert f"`resume {task}`" in refused("lost_task", repo.project.status, task).hint
    assert repo.project.resume(None if move == "clean -fd" else task)["status"] == "done"
    assert records() == before and len(before) == 3 and problems(repo) == []

    repo.commit()
    assert problems(repo) == []
    assert not [path for path in (repo.path / ".git/arc-rescue").rglob("*") if path.is_file()]


@pytest.mark.parametrize("way", ["pause", "git rm", "switch"])
def test_a_finished_task_that_goes_on_purpose_raises_no_alarm(repo, way):
    repo.git("switch", "-c", "topic")
    task = repo.done({"a.txt": "a\n"})
    if way == "pause":
        repo.git("clean", "-fd")
        pause(repo.store)
    else:
        repo.commit()
    if way == "git rm":
        delete_files_of(repo, task)
        repo.commit()
    elif way == "switch":
        repo.git("switch", "main")
    assert problems(repo) == []


def test_where_the_copy_cannot_be_written_arc_goes_on_without(repo):
    repo.write(".git/arc-rescue", "in the way, even for root")
    repo.done({"a.txt": "a\n"})
    assert problems(repo) == []
