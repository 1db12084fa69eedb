"""What a gate's look at a large repository costs, as a multiple of `git status`.

python benchmarks/large_repository.py [--files 100000]
"""

import argparse
import statistics
import sys
import time

from common import cpu_seconds, scratch_folder, submit_call, verdict
from scratch import Repo

from arc.gate import Gate
from arc.store import tasks

ROUNDS = 15


def look_and_keep(repo, task):
    work = Gate.inspect(repo.store, tasks.named(repo.store, task)).work
    work.keep_snapshot()
    assert work.compared


def status_at_gate(repo):
    assert repo.json("status")["data"]["task"]["status"] == "waiting"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    count = parser.parse_args().files
    with scratch_folder() as folder:
        repo = Repo.create(folder / "project")
        for number in range(count):
            repo.write(f"lib/package{number // 1000}/module{number // 20}/file{number}.py", f"N = {number}\n")
        time.sleep(1.1)  # git rereads each file that is as new as its index
        repo.commit()
        task = repo.planned()
        repo.implement(task)
        rewind, submit = submit_call(repo, task)
        submit()
        actions = {
            "git status": lambda: repo.git("status"),
            "a gate's look": lambda: Gate.inspect(repo.store, tasks.named(repo.store, task)).digest,
            "a look, a snapshot and line counts": lambda: look_and_keep(repo, task),
            "all of `arc status` at the gate": lambda: status_at_gate(repo),
            "all of `arc submit`": lambda: (rewind(), submit()),
        }
        rounds = [
            {name: cpu_seconds(action, in_process=True) for name, action in actions.items()}
            for _ in range(ROUNDS)
        ]
    rows = [("git status, seconds of CPU", statistics.median(times["git status"] for times in rounds), None)]
    for name in list(actions)[1:]:
        ratio = statistics.median(times[name] / times["git status"] for times in rounds)
        rows.append((f"{name}, to git status", ratio, 3 if name == "a gate's look" else None))
    return verdict(rows)


if __name__ == "__main__":
    sys.exit(main())
