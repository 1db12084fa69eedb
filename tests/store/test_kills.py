"""A short run of benchmarks/kills.py, and proof that it would notice a loss."""

import re
import subprocess
import sys

from scratch import ROOT

WRITE_IN_PLACE = """
from pathlib import Path
from arc.store import Store

def write(self, path, text, **_):
    Path(self.root, path).parent.mkdir(parents=True, exist_ok=True)
    with open(Path(self.root, path), "wb") as file:
        for line in (text.encode() if isinstance(text, str) else text).splitlines(keepends=True):
            file.write(line)

Store.write = write
"""


def kills(count, first=""):
    program = f"{first}\nimport kills; raise SystemExit(kills.main(kills.run, ''))"
    command = [sys.executable, "-c", program, "--kills", str(count), "--seed", "1"]
    return subprocess.run(command, cwd=ROOT / "benchmarks", capture_output=True, text=True)


def test_killed_writers_lose_nothing():
    done = kills(20)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) events, nothing lost", done.stdout)[1]) > 3


def test_a_store_that_writes_in_place_is_caught():
    done = kills(300, WRITE_IN_PLACE)
    assert done.returncode == 1 and "LOST" in done.stdout, done.stdout + done.stderr
