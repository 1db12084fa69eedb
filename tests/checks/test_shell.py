"""A check runs as it would for the agent."""

import subprocess

import pytest

from arc.checks import running


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def exit_of(command, folder):
    return running.run(command, [], str(folder), 60)["exit"]


def test_a_check_may_source_a_file(tmp_path):
    (tmp_path / "env.sh").write_text("grep -q absent env.sh.d\nexport PORT=80\n")
    assert exit_of("source env.sh && [[ $PORT == 80 ]]", tmp_path) == 0


@pytest.mark.parametrize("tools", [".venv/bin", "venv/bin", "node_modules/.bin", "../node_modules/.bin"])
def test_the_projects_own_runner_is_found(tmp_path, tools):
    (tmp_path / ".git").mkdir()
    (tmp_path / "package").mkdir()
    program(tmp_path / "package" / tools / "runner", "exit 7")
    assert exit_of("runner", tmp_path / "package") == 7


def test_the_projects_environment_comes_first_unless_the_user_activated_another(tmp_path, monkeypatch):
    program(tmp_path / ".venv/bin/runner", "exit 7")
    program(tmp_path / "other/bin/runner", "exit 8")
    monkeypatch.setenv("PATH", str(tmp_path / "other/bin"), prepend=":")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    assert exit_of("runner", tmp_path) == 7
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "other"))
    assert exit_of("runner", tmp_path) == 8


def test_ci_is_set_unless_the_user_set_it(tmp_path, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    assert exit_of('test "$CI" = true', tmp_path) == 0
    monkeypatch.setenv("CI", "false")
    assert exit_of('test "$CI" = false', tmp_path) == 0


def test_a_check_inherits_nothing_that_git_sets_for_a_hook(tmp_path, monkeypatch):
    names = set(subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split())
    names.discard("GIT_CONFIG_COUNT")  # the user's own, as for `safe.directory` in a container
    for name in names:
        monkeypatch.setenv(name, "/elsewhere")
    assert exit_of("env >seen; ! grep =/elsewhere seen", tmp_path) == 0


def test_without_bash_the_first_failing_line_still_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "find_bash", lambda: None)
    assert (exit_of("(exit 3)\ntrue", tmp_path), exit_of("true", tmp_path)) == (3, 0)


@pytest.mark.parametrize("git", ["Git/cmd/git.exe", "Git/bin/git.exe", "Git/mingw64/bin/git.exe"])
def test_git_bash_is_found_from_git(tmp_path, git):
    assert running.git_bash(str(tmp_path / git)) is None
    program(tmp_path / "Git/bin/bash.exe", "")
    assert running.git_bash(str(tmp_path / git)) == str(tmp_path / "Git/bin/bash.exe")
