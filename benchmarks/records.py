"""What a task's state costs in a pull request, and how a large task scales: python benchmarks/records.py"""

import sys

from common import cpu_ratio, scratch_folder, submit_call, verdict
from hook_caller import Hook
from scratch import GREET, Repo

from arc.store.state import state_path


def with_files(folder, count):
    repo = Repo.create(folder)
    names = [f"lib/package{number // 100}/module{number}.py" for number in range(count)]
    for name in names:
        repo.write(name, f"# {name}\n{GREET}")
    repo.commit()
    return repo, names


def edited(repo, names, patterns):
    task = repo.planned(files=["src/greet.py", *patterns])
    for name in names:
        repo.replace(name, "line 10", f"changed in {name}")
    repo.implement(task)
    return task


def to_docs(repo, task):
    for phase in ("impl", "verify"):
        if phase == "verify":
            repo.review(task)
        repo.project.submit(task)
        repo.approve(task)


def finished_state(repo, task):
    repo.write("README.md", "It says hello.\n")
    repo.project.submit(task)
    assert repo.approve(task)["status"] == "done"
    return repo.read(state_path(task))


def hook_call(repo):
    def deny():
        assert Hook(repo).edit("src/other.py")

    return lambda: None, deny


def submit_of_1000(folder, patterns):
    repo, names = with_files(folder, 1_000)
    return submit_call(repo, edited(repo, names, patterns(names)))


def main():
    with scratch_folder() as folder:
        repos = {}
        for count in (0, 2_000, 20_000):
            repo, names = with_files(folder / str(count), count) if count else (Repo.create(folder / "0"), [])
            repos[count] = repo, edited(repo, names, ["lib/**"] if count else [])
            to_docs(*repos[count])
        hook = cpu_ratio(hook_call(repos[20_000][0]), hook_call(repos[0][0]), 21)
        states = {count: finished_state(*repos[count]) for count in repos}
        many = submit_of_1000(folder / "many", lambda names: names)
        globs = submit_of_1000(folder / "globs", lambda names: [name.replace(".py", ".*") for name in names])
        few = submit_of_1000(folder / "few", lambda names: ["lib/**"])
        return verdict(
            [
                ("state of a one-file feature, lines", states[0].count("\n"), 40),
                ("state of a feature that changes 2,000 files, MB", len(states[2_000]) / 1e6, 0.8),
                ("the hook in a task of 20,000 files, to one of 1", hook, 2),
                ("submit of 1,000 files: 1,000 paths, to 2 patterns", cpu_ratio(many, few), 2),
                ("the same with 1,000 wildcard patterns", cpu_ratio(globs, few), 2),
            ]
        )


if __name__ == "__main__":
    sys.exit(main())
