"""The GitHub Action's own commands, on a checkout like the one that CI makes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from scratch import ROOT, Repo, lacking, refused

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


def run_steps(checkout, temporary, steps):
    values = {"BASE": "main", "PROJECT": ".", "GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(temporary)}
    environment = {**os.environ, **values, "GITHUB_STEP_SUMMARY": str(temporary / "summary")}
    for step in steps:
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=checkout.path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 or step is steps[-1], done.stderr
    return done.returncode, (temporary / "summary").read_text()


@pytest.mark.parametrize("ref", ["refs/pull/1/merge", "refs/heads/topic"])
def test_an_approved_pull_request_passes(repo, tmp_path, ref):
    pull_request(repo, stray=False)
    (tmp_path / "arc").symlink_to(Path(sys.executable).parent.parent)
    code, summary = run_steps(checked_out(repo, tmp_path / "ci", ref), tmp_path, STEPS[1:])
    assert code == 0 and "✅" in summary and "**Why:** Users asked for it." in summary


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
    repo.write("action.yml", (ROOT / "action.yml").read_text())
    done = subprocess.run([actionlint], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
