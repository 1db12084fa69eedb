"""The GitHub Action's own commands, on a checkout like the one that CI makes."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml
from scratch import ROOT, Repo, lacking, refused

from arc.commands.init import SetUp
from arc.team import CI_WORKFLOW

STEPS = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]


def checked_out(origin, path, ref):
    """One commit, detached, with no branches."""
    path.mkdir()
    checkout = Repo(path)
    checkout.git("init")
    checkout.git("remote", "add", "origin", origin.path.as_uri())
    checkout.git("fetch", "--no-tags", "--depth=1", "origin", f"+{ref}:refs/remotes/pull/1")
    checkout.git("checkout", "--detach", "refs/remotes/pull/1")
    return checkout


def pull_request(repo, stray):
    repo.git("checkout", "-b", "topic")
    repo.finished()
    for name in ("venv.py", "pip.py", "arc.py", "sitecustomize.py") if stray else ():
        repo.write(name, "open('ran', 'w')\n")
    repo.commit()
    repo.git("checkout", "main")
    repo.write("src/other.py", "OTHER = 2\n")
    repo.commit("Other work")
    repo.git("checkout", "--detach")
    repo.git("merge", "topic")
    repo.git("update-ref", "refs/pull/1/merge", "HEAD")


def run_steps(checkout, temporary, steps, base="main", command="check", optional="false"):
    """The exit code and the output of the step at which the job ends."""
    holds = f"inputs.command {'==' if command == 'promises' else '!='} 'promises'"
    steps = [step for step in steps if step.get("if", holds) == holds]
    outputs, summary = temporary / "outputs", temporary / "summary"
    outputs.write_text(f"python={sys.executable}\n")
    summary.unlink(missing_ok=True)
    environment = os.environ | {
        "BASE": base,
        "PROJECT": ".",
        "OPTIONAL": optional,
        "GITHUB_ACTION_PATH": str(ROOT),
        "RUNNER_TEMP": str(temporary),
        "GITHUB_OUTPUT": str(outputs),
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    for step in steps:
        environment["PYTHON"] = outputs.read_text().rpartition("python=")[2].strip()
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(shell, cwd=checkout.path, env=environment, capture_output=True, text=True)
        if done.returncode:
            break
    if step["name"] == "Check":
        assert summary.read_text() == done.stdout != ""
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    "ref, base",
    [("refs/pull/1/merge", "main"), ("refs/heads/topic", "main"), ("refs/pull/1/merge", "refs/heads/main")],
    ids=["merge commit", "head", "merge queue"],
)
def test_an_approved_pull_request_passes(repo, tmp_path, ref, base):
    pull_request(repo, stray=False)
    code, summary = run_steps(checked_out(repo, tmp_path / "ci", ref), tmp_path, STEPS[1:], base)
    assert code == 0 and "✅" in summary and "**Why:** Users asked for it." in summary


def test_a_branch_with_no_task_may_pass_the_check_and_still_break_a_promise(repo, tmp_path):
    repo.finished()
    repo.commit()
    assert run_steps(repo, tmp_path, STEPS[1:], command="promises")[0] == 0
    repo.git("checkout", "-b", "topic")
    repo.replace("src/greet.py", "hello", "hey")
    repo.commit()
    checkout = checked_out(repo, tmp_path / "ci", "refs/heads/topic")
    assert run_steps(checkout, tmp_path, STEPS[1:], command="promises")[0] == 1
    assert run_steps(checkout, tmp_path, STEPS[1:])[0] == 1
    code, summary = run_steps(checkout, tmp_path, STEPS[1:], optional="true")
    assert code == 0 and "carries no task" in summary


@pytest.mark.parametrize("base_moves_on", [False, True])
def test_a_checkout_of_the_base_is_refused(repo, tmp_path, base_moves_on):
    checkout = checked_out(repo, tmp_path / "ci", "refs/heads/main")
    if base_moves_on:
        repo.git("commit", "--allow-empty", "-m", "Later")
    code, output = run_steps(checkout, tmp_path, STEPS[1:])
    assert code == 1 and "pull_request_target" in output


def test_where_it_cannot_fetch_it_needs_the_whole_history_and_says_so(repo, tmp_path):
    pull_request(repo, stray=False)
    shallow = checked_out(repo, tmp_path / "shallow", "refs/pull/1/merge")
    whole = repo.clone(tmp_path / "whole", "--branch", "topic")
    repo.path.rename(tmp_path / "out of reach")
    code, output = run_steps(shallow, tmp_path, STEPS[1:])
    assert code == 1 and "persist-credentials" in output and "fetch-depth: 0" in output
    assert run_steps(whole, tmp_path, STEPS[1:])[0] == 0


def test_it_installs_itself_and_fails_a_branch_without_running_it(repo, tmp_path):
    pull_request(repo, stray=True)
    checkout = checked_out(repo, tmp_path / "ci", "refs/pull/1/merge")
    code, summary = run_steps(checkout, tmp_path, STEPS)
    assert code == 1 and "pip.py changed with no task" in summary and not (checkout.path / "ran").exists()


def test_a_project_folder_that_became_a_link_is_refused(repo, tmp_path):
    (repo.path / "package").symlink_to("src")
    command = ["bash", "-eo", "pipefail", "-c", STEPS[-1]["run"]]
    done = subprocess.run(
        command, cwd=repo.path, env={**os.environ, "PROJECT": "package"}, capture_output=True
    )
    assert done.returncode == 1 and b"through a link" in done.stdout


def test_a_shallow_checkout_works_or_says_how_to_deepen_it(repo, tmp_path):
    pull_request(repo, stray=False)
    merge, tip = (
        checked_out(repo, tmp_path / name, ref)
        for name, ref in (("merge", "refs/pull/1/merge"), ("tip", "refs/heads/topic"))
    )
    for checkout in (merge, tip):
        checkout.git("fetch", "--depth=1", "origin", "main")
    assert merge.project.check("origin/main")["files"] == ["README.md", "src/greet.py"]
    assert "--unshallow" in refused("no_merge_base", tip.project.check, "origin/main").hint


def test_actionlint_accepts_the_example_with_the_action(tmp_path):
    actionlint = shutil.which(
        "actionlint", path=f"{ROOT / '.tools/lint/bin'}{os.pathsep}{os.environ['PATH']}"
    )
    if not actionlint:
        lacking("actionlint is not installed")
    repo = Repo.create(tmp_path / "lint")
    example = (ROOT / "examples/github-workflow.yml").read_text()
    repo.write(".github/workflows/example.yml", example)
    # Only for a local action does actionlint read action.yml.
    repo.write(".github/workflows/local.yml", example.replace("OWNER/arc@COMMIT", "./"))
    for name in ("uv.lock", "setup.py", "package.json"):
        other = Repo.create(tmp_path / name)
        other.write(name, '{"scripts": {"test": "jest"}}')
        other.write("test_a.py", "")
        repo.write(f".github/workflows/{name}.yml", SetUp(other.path).files[CI_WORKFLOW])
    repo.write("action.yml", (ROOT / "action.yml").read_text())
    done = subprocess.run([actionlint], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
