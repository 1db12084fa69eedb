import os
import shutil

import pytest
from scratch import Repo, lacking

from arc.clients import agent_in

GITCONFIG = """
[user]
name = Developer
email = developer@example.com
[protocol "file"]
allow = always
[advice]
detachedHead = false
[gc]
auto = 0
[maintenance]
auto = false
[core]
fsync = none
"""


@pytest.fixture(scope="session", autouse=True)
def a_persons_environment(tmp_path_factory):
    """The tests may be run by an agent, and on a machine with any git settings."""
    config = tmp_path_factory.mktemp("settings") / "gitconfig"
    config.write_text(GITCONFIG)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if (
                name.startswith("GIT_")
                or name in ("NO_COLOR", "PYTHONDONTWRITEBYTECODE")
                or agent_in({name: "1"})
            ):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", str(config))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_EDITOR", "true")
        yield


@pytest.fixture(scope="session")
def openssh():
    if not shutil.which("ssh-keygen"):
        lacking("OpenSSH is not installed")


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "project")
