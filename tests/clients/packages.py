"""Arc as users get it: a git repository to clone, and a wheel that uv installs. Each is made once in a run."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import uv

CHECKOUT = Path(__file__).parents[2]
UV = uv.find_uv_bin()
OLD_VERSION = "0.0.1"


class Packages:
    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "uv-cache"

    @functools.cached_property
    def clone(self):
        """The checkout as it is now, committed."""
        clone = self.folder / "clone"
        listed = _run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
        for name in filter(None, listed.split("\0")):
            if (CHECKOUT / name).is_file():
                (clone / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, clone / name)
        author = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.com"]
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Release"]):
            _run("git", *author, *command, cwd=clone)
        return clone

    @functools.cached_property
    def arc(self):
        """The installed command. Installing it also puts Arc's dependencies in `cache`."""
        return self._install(self.clone, "new tool")

    @functools.cached_property
    def old_arc(self):
        """An earlier release, with a file that the present one lacks."""
        source = shutil.copytree(self.clone, self.folder / "old")
        module = source / "arc/__init__.py"
        module.write_text(
            re.sub(r"(?m)^__version__ = .*", f'__version__ = "{OLD_VERSION}"', module.read_text())
        )
        (source / "skills/plan/outdated.md").write_text("Gone in the next release.\n")
        return self._install(source, "old tool")

    def serve_offline(self, home):
        """Lets uv, in a HOME with no network, find Arc's dependencies in its cache."""
        assert self.arc
        (home / ".config/uv").mkdir(parents=True)
        (home / ".config/uv/uv.toml").write_text(
            f"offline = true\ncache-dir = {json.dumps(str(self.cache))}\n"
        )

    def _install(self, source, name):
        home = self.folder / name
        _run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home, cwd=source)
        places = {"UV_TOOL_DIR": home, "UV_TOOL_BIN_DIR": home / "bin", "UV_CACHE_DIR": self.cache}
        _run(UV, "tool", "install", "--python", sys.executable, *home.glob("*.whl"), env=os.environ | places)
        return home / "bin/arc"


def files_in(folder):
    """Each file's content by its name, but for what git and the clients keep there."""
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    theirs = (".git", ".in_use", ".codex-marketplace-install.json")
    return {path: (folder / path).read_bytes() for path in paths if path.parts[0] not in theirs}


def _run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout
