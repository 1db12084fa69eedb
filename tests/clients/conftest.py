import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from drivers import DRIVERS
from packages import CHECKOUT, UV, Packages
from sandbox import UNSHARE, Sandbox
from scratch import Repo, lacking

CLIENTS = CHECKOUT / ".tools/clients/node_modules/.bin"


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    return Packages(tmp_path_factory.mktemp("packages"))


@pytest.fixture(scope="session")
def bare_path(tmp_path_factory):
    """uv, a Python for it to find, and the system's own commands. No `arc`."""
    folder = tmp_path_factory.mktemp("bin")
    (folder / "uv").symlink_to(UV)
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    return [folder, "/usr/bin", "/bin"]


@pytest.fixture(scope="session")
def clients_path(bare_path):
    missing = [name for name in ("node", "tmux", "ip", "unshare", "nsenter") if not shutil.which(name)]
    if missing:
        why = f"{', '.join(missing)} not found: run .ci/install-clients, on Linux"
    elif subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        why = "this user may not make a network namespace, and the clients run only inside one"
    else:
        (bare_path[0] / "node").symlink_to(shutil.which("node"))
        return [CLIENTS, *bare_path]
    return lacking(why)


@pytest.fixture
def client(request, tmp_path_factory, clients_path):
    """The driver that the test names, in a sandbox whose project is a small git repository."""
    if not (CLIENTS / request.param).exists():
        lacking(f"{request.param} not found: run .ci/install-clients")
    sandbox = Sandbox(tmp_path_factory.mktemp(request.param), clients_path)
    try:
        driver = DRIVERS[request.param](sandbox)
        driver.repo = Repo.create(sandbox.project)
        yield driver
    finally:
        sandbox.close()
