"""Arc beside Backlog.md and OpenSpec: python benchmarks/speed.py [--rounds N] [--keep DIR]

It builds Arc's wheel and installs it in a venv of its own, installs the peers with npm, gives each tool the
same number of tasks in a git repository, and runs every command once in each round. A figure is the median
CPU time of a command and its children. Exits 1 if a target is missed. Needs Linux, npm and the dev extras.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from common import ROOT, rewinder, scratch_folder, verdict
from crowd import copy_tasks
from scratch import SECTIONS, Repo
from uv import find_uv_bin

PEERS = ["backlog.md@1.52.0", "@fission-ai/openspec@1.13.2"]
SIZES = (10, 1_000, 10_000)
SETTINGS = {
    "OPENSPEC_TELEMETRY": "0",
    "OPENSPEC_NO_UPDATE_CHECK": "1",
    "DO_NOT_TRACK": "1",
}
# A child's peak memory starts from its parent's, so a small process starts each command.
STOPWATCH = """
import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{os.waitstatus_to_exitcode(status)} {used.ru_utime + used.ru_stime} {used.ru_maxrss / 1024}")
"""


class Command(NamedTuple):
    folder: Path
    words: list[str | Path]
    prints: str
    """Without this in its output, it did not do the work. If it is empty, nothing may be printed."""
    prepare: Callable[[], object] = lambda: None
    stdin: str = ""


def install(folder: Path) -> None:
    def run(*words: str | Path) -> None:
        subprocess.run(words, check=True, stdout=sys.stderr)

    uv = (sys.executable, "-m", "uv", "--quiet")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder / "dist")
    for name in ("empty", "arc"):
        run(sys.executable, "-m", "venv", "--without-pip", folder / name)
    wheel = next((folder / "dist").glob("*.whl"))
    options = ("--compile-bytecode", "--reinstall-package", "arc-workflow")
    run(*uv, "pip", "install", "--python", folder / "arc", *options, wheel)
    run("npm", "install", "--prefix", folder / "peers", "--no-audit", "--no-fund", *PEERS)


def arc_commands(folder: Path, size: int) -> dict[str, Command]:
    """Half of the tasks are done, with four approvals each; half are in impl. One is taken up."""
    repo, arc = Repo.create(folder / f"work/arc-{size}"), folder / "arc/bin/arc"
    done, readme = repo.finished(), repo.read("README.md")
    repo.commit("Say hello")
    copy_tasks(repo, [done, repo.planned()], size - 3)
    repo.commit("Plan more")
    repo.write(".arc/local/taken.json", "{}")
    time.sleep(3)  # so that the others are older than the task at hand
    task = repo.planned(files=["src/other.py"])
    repo.project.verify()  # with a run on record, `step` must ask git whether that still counts
    repo.write("src/other.py", "OTHER = 2\n")
    unmarked = rewinder(repo, task)
    repo.project.step("S1")
    repo.project.verify()
    verified = rewinder(repo, task)
    repo.project.submit()
    submitted = rewinder(repo, task)
    found = Counter(row["status"] for row in repo.project.status(all=True)["tasks"])
    if found != {"done": size // 2, "working": size // 2 - 1, "waiting": 1}:
        sys.exit(f"The tasks are not as intended: {found}")

    def stand(rewind: Callable[[], None], *, out_of_scope: bool = False) -> Callable[[], None]:
        """Each command finds the task's state newly written, as it would after any verb."""

        def prepare() -> None:
            rewind()
            repo.write("README.md", readme + "One more line.\n" * out_of_scope)

        return prepare

    def as_cloned() -> None:
        clone.git("clean", "-fdxq")

    def edit(path: str) -> str:
        return json.dumps(
            {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": path}}
        )

    clone = repo.clone(folder / f"work/clone-{size}")
    from_a_clone = [find_uv_bin(), "run", "--quiet", "--no-config", "--script", ROOT / "scripts/arc"]
    return {
        "status, at a gate": Command(
            repo.path, [arc, "status"], "waiting at the impl gate", stand(submitted)
        ),
        "submit, out of scope": Command(
            repo.path, [arc, "submit"], "Out of scope: README.md", stand(verified, out_of_scope=True)
        ),
        "write": Command(repo.path, [arc, "step", "S1"], "✓ S1", stand(unmarked)),
        "status": Command(repo.path, [arc, "status"], task, stand(unmarked)),
        "status, first": Command(clone.path, [arc, "status"], "Open tasks", as_cloned),
        "status --line": Command(repo.path, [arc, "status", "--line"], task),
        "hook": Command(repo.path, [arc, "hook", "claude"], '"deny"', stdin=edit("README.md")),
        "hook, allowing": Command(repo.path, [arc, "hook", "claude"], "", stdin=edit("src/other.py")),
        "hook, through uv": Command(
            repo.path, [*from_a_clone, "hook", "claude"], '"deny"', stdin=edit("README.md")
        ),
        "search": Command(repo.path, [arc, "log", "--grep", "Task 5"], "Task 5"),
    }


def backlog_commands(folder: Path, size: int) -> dict[str, Command]:
    repo, backlog = Repo.create(folder / f"work/backlog-{size}"), folder / "peers/node_modules/.bin/backlog"
    # Its quickest settings: it looks at no other branch and no remote.
    quick = ["--check-branches", "false", "--include-remote", "false"]
    for words in (
        ["init", "Greeter", "--defaults", "--integration-mode", "none", *quick],
        ["task", "create", "Task 1", "--description", SECTIONS.replace("## ", ""), "--ac", "It says hello"],
    ):
        subprocess.run([backlog, *words], cwd=repo.path, check=True, capture_output=True)
    first = next(repo.path.glob("backlog/tasks/*"))
    text = first.read_text()
    for n in range(2, size + 1):
        copy = text.replace("TASK-1", f"TASK-{n}").replace("Task 1", f"Task {n}")
        repo.write(f"backlog/tasks/task-{n} - Task-{n}.md", copy if n % 2 else copy.replace("To Do", "Done"))
    repo.commit("Plan")
    write = [backlog, "task", "edit", "1", "--check-ac", "1", "--plain"]
    return {
        "write": Command(repo.path, write, "[x]", lambda: first.write_text(text)),
        "status": Command(repo.path, [backlog, "task", "list", "--plain"], f"Task {size}"),
        "search": Command(repo.path, [backlog, "search", "Task 5", "--plain"], "Task 5"),
    }


def openspec_commands(folder: Path, size: int) -> dict[str, Command]:
    repo, openspec = (
        Repo.create(folder / f"work/openspec-{size}"),
        folder / "peers/node_modules/.bin/openspec",
    )
    for words in (["init", "--tools", "none", "."], ["new", "change", "task-1"]):
        subprocess.run([openspec, *words], cwd=repo.path, check=True, capture_output=True)
    settings = repo.read("openspec/changes/task-1/.openspec.yaml")
    for n in range(1, size + 1):
        repo.write(f"openspec/changes/task-{n}/.openspec.yaml", settings)
        repo.write(f"openspec/changes/task-{n}/proposal.md", SECTIONS)
        repo.write(
            f"openspec/changes/task-{n}/tasks.md", f"- [{' ' if n % 2 else 'x'}] Change the greeting\n"
        )
    repo.commit("Plan")

    def remove() -> None:
        shutil.rmtree(repo.path / "openspec/changes/one-more", ignore_errors=True)

    return {
        "write": Command(repo.path, [openspec, "new", "change", "one-more"], "Created", remove),
        "status": Command(repo.path, [openspec, "list"], f"task-{size}"),
    }


def measure(command: Command) -> tuple[float, float]:
    """CPU seconds, and the megabytes of the largest process."""
    command.prepare()
    words = [sys.executable, "-S", "-c", STOPWATCH, *command.words]
    done = subprocess.run(words, cwd=command.folder, input=command.stdin, capture_output=True, text=True)
    printed, _, figures = done.stdout.rstrip().rpartition("\n")
    code, seconds, megabytes = figures.split()
    if code != "0" or command.prints not in printed or (printed and not command.prints):
        sys.exit(f"{command.words} failed:\n{done.stdout[-2000:]}{done.stderr}")
    return float(seconds), float(megabytes)


def targets(cpu: dict[tuple[str, str, int], float], megabytes: float) -> list[tuple[str, float, float]]:
    def to_backlog(job: str, size: int) -> float:
        situations = ["status", "status, at a gate"] if job == "status" else [job]
        return max(cpu["Arc", situation, size] for situation in situations) / cpu["Backlog.md", job, size]

    first = cpu["Arc", "status, first", 1_000] / cpu["Backlog.md", "status", 1_000]
    growth = max(cpu[key] / cpu["Arc", key[1], 1_000] for key in cpu if key[2] == 10_000)
    return [
        ("status, 10 tasks, to Backlog.md", to_backlog("status", 10), 0.15),
        ("status, 1,000 tasks, to Backlog.md", to_backlog("status", 1_000), 0.07),
        ("the first status in a clone, 1,000 tasks, to Backlog.md", first, 0.2),
        ("write, 10 tasks, to Backlog.md", to_backlog("write", 10), 0.25),
        ("write, 1,000 tasks, to Arc at 10", cpu["Arc", "write", 1_000] / cpu["Arc", "write", 10], 1.3),
        ("search, 1,000 tasks, to Backlog.md", to_backlog("search", 1_000), 1),
        ("hook, at its slowest size, to Python", max(cpu["Arc", "hook", size] for size in SIZES), 1.3),
        ("steepest growth from 1,000 to 10,000 tasks", growth, 10),
        ("status, 1,000 tasks, peak MB", megabytes, 50),
    ]


def compare(folder: Path, rounds: int) -> int:
    install(folder)
    shutil.rmtree(folder / "work", ignore_errors=True)
    (folder / "work/home").mkdir(parents=True)
    kept = {name: os.environ[name] for name in ("PATH", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_GLOBAL")}
    os.environ.clear()
    os.environ.update(SETTINGS | kept, HOME=str(folder / "work/home"), LANG="C.UTF-8")

    python = ("Python", "import json, hashlib", 0)
    commands = {python: Command(folder, [folder / "empty/bin/python", "-c", "import json, hashlib"], "")}
    for tool, build, sizes in (
        ("Arc", arc_commands, SIZES),
        ("Backlog.md", backlog_commands, SIZES[:2]),
        ("OpenSpec", openspec_commands, SIZES[:2]),
    ):
        commands |= {(tool, job, size): c for size in sizes for job, c in build(folder, size).items()}

    # The first round only warms the caches.
    samples = [{key: measure(command) for key, command in commands.items()} for _ in range(rounds + 1)][1:]
    seconds = {key: statistics.median(sample[key][0] for sample in samples) for key in commands}
    peak = {key: max(sample[key][1] for sample in samples) for key in commands}
    cpu = {key: value / seconds[python] for key, value in seconds.items()}

    print(f"{'':42}{'ms':>8}{'× Python':>10}{'MB':>6}")
    for key in sorted(commands, key=lambda key: key[1:]):
        print(
            f"{key[1]:22}{key[2]:7,}  {key[0]:11}{seconds[key] * 1000:8.0f}{cpu[key]:10.1f}{peak[key]:6.0f}"
        )
    statuses = [key for key in commands if key[0] == "Arc" and "status" in key[1] and key[2] == 1_000]
    print()
    return verdict(targets(cpu, max(peak[key] for key in statuses)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work here, and leave the repositories")
    options = parser.parse_args()
    os.chdir(ROOT)
    with scratch_folder() as temporary:
        return compare(Path(options.keep or temporary).resolve(), options.rounds)


if __name__ == "__main__":
    sys.exit(main())
