"""One run of checks at a time in a checkout."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from scratch import ARC, refused

from arc.checks import exclusive, running_check

HOLDER = """
from arc.checks import exclusive
from arc.store import Store
with exclusive(Store.find("."), "a1") as job:
    job.tell("pytest 한글")
    print(flush=True)
    input()
"""


@pytest.fixture
def holder(repo):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER], cwd=repo.path, **pipes) as process:
        process.stdout.readline()
        yield process
        process.kill()


def enter(store, task_id, cancelled=None):
    with exclusive(store, task_id, cancelled):
        return running_check(store, task_id)


def test_asking_creates_nothing(repo):
    assert running_check(repo.store, "a1") is None
    assert not repo.store.exists


def test_the_command_is_told_until_its_runner_is_killed(repo, holder):
    assert (running_check(repo.store, "a1"), running_check(repo.store, "b2")) == ("pytest 한글", None)
    assert repo.git("status", "--porcelain") == ""
    holder.kill()
    holder.wait()
    assert running_check(repo.store, "a1") is None
    assert enter(repo.store, "a1") is None


def test_a_second_caller_waits_whatever_its_task(repo, holder):
    with ThreadPoolExecutor() as pool:
        second = pool.submit(enter, repo.store, "b2")
        with pytest.raises(TimeoutError):
            second.result(0.5)
        holder.communicate(b"\n")
        assert second.result(30) is None


def test_a_wait_can_be_cancelled_also_within_one_process(repo):
    cancelled = threading.Event()
    cancelled.set()
    with exclusive(repo.store, "a1") as job:
        job.tell("make test")
        refused("cancelled", enter, repo.store, "a1", cancelled)
        assert running_check(repo.store, "a1") == "make test"
    assert running_check(repo.store, "a1") is None


def test_what_every_command_asks_needs_no_heavy_import(repo):
    enter(repo.store, "a1")
    script = """
import sys
from arc.store import Store
before = set(sys.modules)
from arc.checks import recover, running_check
recover(Store.find("."))
assert not running_check(Store.find("."), "a1")
print(*set(sys.modules) - before)
"""
    added = subprocess.check_output([sys.executable, "-c", script], cwd=repo.path, text=True).split()
    assert {"filelock", "subprocess", "threading", "pathlib", "dataclasses", "shutil", "ast"}.isdisjoint(
        added
    )


def test_a_check_may_run_the_promises(repo):
    repo.finished()
    repo.planned(check=f"'{ARC}' promises --run")
    assert repo.project.verify()["checks"][0]["passed"]


def test_local_files_stay_out_of_git_under_the_projects_own_ignore_file(repo):
    repo.write(".arc/.gitignore", "*.bak\n!local/**\n")
    repo.implement(repo.planned())
    assert ".arc/local" not in repo.git("status", "--porcelain", "-uall")
    assert repo.read(".arc/.gitignore") == "*.bak\n!local/**\n"
