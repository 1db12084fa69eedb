import os

import pytest
from changing import OTHER
from scratch import ROOT, lacking


@pytest.fixture
def newest_git(monkeypatch):
    """Puts it first on the PATH, with jj."""
    programs = ROOT / ".tools/git/bin"
    if not (programs / "jj").exists():
        lacking("the newest git and jj are not installed: run .ci/install-git")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(autouse=True)
def chosen_git(request):
    if os.environ.get("ARC_TESTS_NEWEST_GIT"):
        request.getfixturevalue("newest_git")


@pytest.fixture
def upstream(repo):
    repo.write("src/other.py", OTHER)
    repo.commit()
    repo.git("config", "receive.denyCurrentBranch", "updateInstead")
    return repo


@pytest.fixture
def here(upstream, tmp_path):
    clone = upstream.clone(tmp_path / "here")
    clone.upstream = upstream
    return clone
