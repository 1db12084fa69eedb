"""What the hook allows, denies and says, in repositories as people really have them."""

import subprocess

import pytest
from hook_caller import ATTENDED, Hook
from scratch import Repo, plan_text, refused

from arc.commands.drop import drop
from arc.commands.pause import pause
from arc.hook import guard
from arc.hook.note import session_note


def worktree(repo, path=".claude/worktrees/w1"):
    repo.git("worktree", "add", str(path))
    return Repo(repo.path / path)


def note(repo):
    return session_note(str(repo.path), "claude")


# Repositories inside the project


@pytest.mark.parametrize("kind", ["submodule", "nested"])
def test_a_repository_inside_the_project_is_guarded_by_its_tasks(repo, tmp_path, kind):
    if kind == "submodule":
        repo.git("submodule", "add", Repo.create(tmp_path / "library").path.as_uri(), "lib")
        repo.commit()
    else:
        Repo.create(repo.path / "lib")
    inner, task = Repo(repo.path / "lib"), repo.drafted(files=["lib/src/greet.py"])
    assert "no approved plan" in inner.denial("src/greet.py")
    assert guard.judge_command("arc approve", str(inner.path))
    inner.project.submit()
    repo.approve(task)
    assert inner.denial("src/greet.py") is None
    assert "edit of lib/src/other.py" in inner.denial("src/other.py")
    (inner.path / ".arc").mkdir()
    assert inner.denial("src/other.py") is None


def test_a_project_in_the_home_folder_does_not_take_in_the_repositories_below(repo, monkeypatch):
    repo.drafted()
    monkeypatch.setenv("HOME", str(repo.path))
    inner = Repo.create(repo.path / "code/other")
    assert inner.project.root == str(inner.path) and inner.denial("a.py") is None


@pytest.mark.parametrize("committed", [False, True])
def test_a_worktree_inside_the_project_is_bound_until_it_has_its_own_task(repo, committed):
    task = repo.drafted()
    repo.project.submit()
    if committed:
        repo.commit()
    inner = worktree(repo)
    assert "waits for the person" in inner.denial("src/greet.py")
    assert guard.judge_command("arc approve", str(inner.path)) and task in note(inner)
    repo.approve(task)
    assert inner.denial("src/greet.py") is None
    assert "edit of src/other.py" in inner.denial("src/other.py")
    assert f"`resume {task}`" in inner.denial(repo.plan_path())
    inner.planned("do", files=["src/other.py"], check=None)
    assert inner.denial("src/other.py") is None and inner.denial("src/greet.py")


def test_a_command_typed_in_a_bound_worktree_reaches_the_projects_task(repo):
    repo.configure("language: en\n")
    task = repo.drafted()
    repo.project.submit()
    Hook(worktree(repo), env=ATTENDED["claude"]).type("reject", "Too wide")
    assert repo.project.resume(task)["rejection"]["reason"] == "Too wide"


def test_a_worktree_is_bound_by_a_package_of_a_monorepo(repo):
    (repo.path / "src/.arc").mkdir()
    Repo(repo.path / "src").planned(files=["greet.py"], check=None)
    inner = worktree(repo)
    assert inner.denial("src/greet.py") is None and inner.denial("README.md") is None
    assert "edit of other.py" in inner.denial("src/other.py")


def test_a_worktree_outside_the_project_is_free(repo, tmp_path):
    repo.drafted()
    assert worktree(repo, tmp_path / "beside").denial("src/greet.py") is None


@pytest.mark.parametrize("place", ["inside", "beside"])
def test_a_task_that_was_never_committed_is_carried_on_in_a_worktree(repo, tmp_path, place):
    task = repo.planned("do", check=None)
    other = worktree(repo) if place == "inside" else worktree(repo, tmp_path / "beside")
    assert other.project.resume(None if place == "inside" else task[:4])["id"] == task
    assert other.denial("src/greet.py") is None and other.denial("src/other.py")
    other.write("src/greet.py", "hello\n")
    assert other.project.submit()["status"] == "done"
    assert other.denial("src/other.py") is None


def test_a_worktree_gets_a_decision_made_in_the_project_around_it(repo):
    task = repo.drafted()
    repo.project.submit()
    inner = worktree(repo)
    inner.project.resume(task)
    repo.approve(task)
    assert inner.project.resume(task)["phase"] == "impl"


# Failing closed


@pytest.mark.parametrize(
    ("config", "denies"),
    [
        ("require_task: true\nchekcs: [a]\n", True),
        ("\ufeffRequire_Task: yes\r\nchecks: [\r\n", True),
        ("require-task: true\n", True),
        ("require_task: ture\n", True),
        ("require_task: false\nchekcs: [a]\n", False),
        ("# require_task: true\nchekcs: [a]\n", False),
        ("principles: [Never require tasks]\n", False),
    ],
)
def test_a_typo_in_the_config_does_not_open_the_gate(repo, config, denies):
    repo.configure(config)
    assert bool(repo.denial("a.py")) == denies
    assert not denies or ".arc/config.yaml" in repo.denial("a.py")
    pause(repo.store)
    assert repo.denial("a.py") is None


@pytest.mark.parametrize("option", ["--no-sparse-index", "--sparse-index"])
def test_a_sparse_checkout_does_not_skip_the_rules(repo, option):
    repo.configure("require_task: true\n")
    repo.git("sparse-checkout", "set", "--cone", option, "src")
    assert not (repo.path / ".arc").exists()
    assert "git sparse-checkout add .arc" in repo.denial("src/greet.py")
    assert "git sparse-checkout add .arc" in refused("invalid_config", repo.project.new, "Job").hint
    repo.git("sparse-checkout", "add", ".arc")
    repo.planned()
    assert repo.denial("src/greet.py") is None


def test_a_sparse_checkout_of_a_project_with_no_rules_is_left_alone(repo):
    repo.git("sparse-checkout", "set", "--cone", "src")
    assert repo.denial("src/greet.py") is None and repo.drafted()


# Honest work


def test_a_new_ignored_file_is_allowed_and_an_old_one_is_not(repo):
    repo.write(".gitignore", ".env\ntmp/\n*.local.json\n")
    repo.write(".env", "SECRET=1\n")
    repo.commit()
    task = repo.planned()
    assert repo.denial("tmp/한 글*.py") is None
    repo.write("tmp/한 글*.py", "x\n")
    assert repo.denial("tmp/한 글*.py") is None
    for name in (".env", "new.py", ".arc/local/new.json", ".claude/settings.local.json"):
        assert repo.denial(name), name
    drop(repo.store, task, channel="terminal")
    repo.planned()
    assert repo.denial("tmp/한 글*.py")


def test_an_ignored_worktree_is_no_scratch_folder(repo):
    repo.write(".gitignore", ".claude/worktrees/\n")
    repo.commit()
    repo.planned()
    assert worktree(repo).denial("new.py")


def test_with_two_tasks_neither_is_taken_for_the_other(repo):
    first = repo.drafted(title="First", files=["src/greet.py"])
    repo.project.submit(first)
    second = repo.planned(title="Second", files=["src/other.py"])
    assert first in repo.denial("src/greet.py") and second not in repo.denial("src/greet.py")
    for text in (repo.denial("new.py"), note(repo)):
        assert all(word in text for word in (first, "First", second, "Second"))


def test_the_way_to_one_more_file(repo):
    repo.planned()
    assert "add it to a step's `files`" in repo.denial("new.py")
    repo.write(repo.plan_path(), plan_text(["src/greet.py", "new.py"]))
    repo.project.submit()
    assert "waits for the person" in repo.denial("new.py") and "can go on" in repo.denial("new.py")
    assert repo.denial("src/greet.py") is None
    assert "add it to a step's `files`" in repo.denial("another.py")


def test_a_queued_task_is_told_what_it_waits_for(repo):
    first = repo.planned()
    queued = repo.project.new("Then", after=first)
    repo.write(queued["artifacts"]["plan"], plan_text(["src/other.py"]))
    repo.project.submit(queued["id"])
    repo.approve(queued["id"])
    assert f"queued behind task {first}" in repo.denial("src/other.py")


def test_the_note_and_the_usual_verdicts_start_no_process(repo, monkeypatch):
    task = repo.planned()
    repo.implement(task)
    repo.project.submit()
    monkeypatch.delattr(subprocess, "Popen")
    assert task in note(repo) and "`resume`" in note(repo)
    assert repo.denial("src/greet.py") is None and repo.denial("src/other.py")
