"""Takes a real repository through tasks, replaying its own history as other people's pushes between the gates.

    python benchmarks/real_repository.py REPOSITORY [--tasks 3] [--seed 1]

Each task edits two of the files that upstream is about to change, and others out of scope at random. At every gate
`out_of_scope` must be exactly those that were edited since the gate before.
"""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from scratch import REPORT, Repo

from arc import ArcError

COMMITS_PER_PULL = 5
WAYS = ("--rebase", "--no-rebase")


class Trial:
    def __init__(self, source, folder, tasks, seed):
        self.chance, self.tally = random.Random(seed), Counter()
        Repo(folder).git("clone", "--bare", source, "upstream")
        self.upstream = Repo(folder / "upstream")
        history = self.upstream.git("rev-list", "--first-parent", "HEAD").split()
        self.tally["commits in its history"] = int(self.upstream.git("rev-list", "--count", "HEAD"))
        self.future = history[: tasks * 4 * COMMITS_PER_PULL + 1 : COMMITS_PER_PULL]
        self.upstream.git("branch", "--force", "replay", self.future.pop())
        self.repo = self.upstream.clone(folder / "work", "--single-branch", "--branch", "replay")

    def edit(self, name):
        lines = (self.repo.path / name).read_bytes().split(b"\n")
        lines.insert(self.chance.randrange(len(lines)), f"# {self.chance.random()}".encode())
        self.repo.write(name, b"\n".join(lines))

    def busy_files(self):
        """Text files that upstream will change soon."""
        soon = self.future[-min(4, len(self.future))]
        rows = self.upstream.git("diff", "--numstat", "--no-renames", "--diff-filter=M", "replay", soon)
        names = [row.split("\t")[2] for row in rows.splitlines() if not row.startswith("-")]
        return [
            name for name in names if not name.endswith((".md", ".lock")) and not name.startswith("docs/")
        ]

    def pull(self):
        """A pull that meets a conflict is aborted, and upstream waits."""
        self.repo.commit()
        before = self.upstream.git("rev-parse", "replay")
        self.upstream.git("branch", "--force", "replay", self.future[-1])
        way = self.chance.choice(WAYS)
        self.repo.git("pull", way, check=False)
        if self.repo.git("ls-files", "--unmerged"):
            self.repo.git("rebase" if way == "--rebase" else "merge", "--abort")
            self.upstream.git("branch", "--force", "replay", before)
            self.repo.git("fetch")
            self.tally["pulls aborted at a conflict"] += 1
            return
        self.tally["commits pulled"] += int(self.upstream.git("rev-list", "--count", f"{before}..replay"))
        self.tally["rebases" if way == "--rebase" else "merges"] += 1
        self.future.pop()

    def task(self):
        busy = self.busy_files()
        self.chance.shuffle(busy)
        planned, others = busy[:2], busy[2:]
        task = self.repo.drafted(files=planned, check="git --version")
        for phase in ("plan", "impl", "verify", "docs"):
            unplanned = [others.pop()] if others and self.chance.random() < 0.5 else []
            for name in unplanned + (planned if phase == "impl" else []):
                self.edit(name)
            if phase == "verify":
                self.repo.write(self.repo.view(task)["artifacts"]["verify"], REPORT)
            self.pull()
            if phase != "plan":
                self.repo.project.step("S1", task=task)
                self.repo.project.verify(task)
            listed = self.repo.project.submit(task)["out_of_scope"]
            self.tally.update({"gates": 1, "files out of scope": len(unplanned)})
            self.tally["missed"] += len(set(unplanned) - set(listed))
            self.tally["falsely listed"] += len(set(listed) - set(unplanned))
            if listed != unplanned:
                print(f"{task} {phase}: expected {unplanned}, listed {listed}")
            self.repo.approve(task)
        self.repo.commit()
        try:
            self.repo.project.check("origin/replay")
            self.tally["arc check passed"] += 1
        except ArcError as error:
            print(error.message)
            self.tally["arc check failed"] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--tasks", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_EDITOR="true")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": "Developer", f"GIT_{role}_EMAIL": "developer@example.com"})
    source = os.path.abspath(options.repository) if os.path.exists(options.repository) else options.repository
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(source, Path(folder), options.tasks, options.seed)
        for _ in range(options.tasks):
            trial.task()
    print(", ".join(f"{name}: {count}" for name, count in trial.tally.items()))
    return int(any(trial.tally[name] for name in ("missed", "falsely listed", "arc check failed")))


if __name__ == "__main__":
    sys.exit(main())
