"""What a gate's look at a large repository costs, as a multiple of `git status`.

python benchmarks/large_repository.py [--files 100000]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from scratch import Repo

from arc.gate.gate import Gate
from arc.storage import tasks

ROUNDS = 15


def cpu_seconds(action):
    before = sum(os.times()[:4])
    action()
    return sum(os.times()[:4]) - before


def look_and_keep(repo, task):
    code = Gate.inspect(repo.store, tasks.named(repo.store, task)).code
    code.keep_snapshot()
    assert code.compared


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    count = parser.parse_args().files
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": "Developer", f"GIT_{role}_EMAIL": "developer@example.com"})
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo.create(folder)
        repo.git("config", "gc.auto", "0")
        for number in range(count):
            repo.write(f"lib/package{number // 1000}/module{number // 20}/file{number}.py", f"N = {number}\n")
        time.sleep(1.1)  # git rereads each file that is as new as its index
        repo.commit()
        task = repo.planned()
        repo.implement(task)
        repo.project.submit(task)
        actions = {
            "git status": lambda: repo.git("status"),
            "a gate's look": lambda: Gate.inspect(repo.store, tasks.named(repo.store, task)).digest,
            "a look, a snapshot and line counts": lambda: look_and_keep(repo, task),
            "all of `arc status` at the gate": lambda: repo.run("status"),
            "all of `arc submit`": lambda: repo.run("submit"),
        }
        rounds = [{name: cpu_seconds(action) for name, action in actions.items()} for _ in range(ROUNDS)]
    for name in actions:
        seconds = statistics.median(times[name] for times in rounds)
        ratio = statistics.median(times[name] / times["git status"] for times in rounds)
        print(f"{name:34} {seconds:5.2f} s of CPU  {ratio:4.1f} x")


if __name__ == "__main__":
    main()
