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
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from arc.storage.store import state_path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from crowd import copy_tasks  # noqa: E402
from scratch import SECTIONS, Repo  # noqa: E402

PEERS = ["backlog.md@1.52.0", "@fission-ai/openspec@1.13.2"]
SIZES = (10, 1_000, 10_000)
SETTINGS = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Developer",
    "GIT_AUTHOR_EMAIL": "developer@example.com",
    "GIT_COMMITTER_NAME": "Developer",
    "GIT_COMMITTER_EMAIL": "developer@example.com",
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
    """Without this in its output, it did not do the work."""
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
    unmarked = repo.read(state_path(task))
    repo.project.step("S1")
    repo.project.verify()
    verified = repo.read(state_path(task))
    repo.project.submit()
    submitted = repo.read(state_path(task))
    found = Counter(row["status"] for row in repo.project.status(all=True)["tasks"])
    if found != {"done": size // 2, "working": size // 2 - 1, "waiting": 1}:
        sys.exit(f"The tasks are not as intended: {found}")

    def stand(state: str, *, stray: bool = False) -> Callable[[], None]:
        """Each command finds the task's state newly written, as it would after any verb."""

        def prepare() -> None:
            repo.write(state_path(task), state)
            repo.write("README.md", readme + "A stray line.\n" * stray)

        return prepare

    def forget() -> None:
        for path in (".arc/index.json", ".arc/local/rows.json"):
            (repo.path / path).unlink()

    edit = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "README.md"}}
    from_a_clone = [find_uv_bin(), "run", "--quiet", "--no-config", "--script", ROOT / "scripts/arc"]
    return {
        "status, at a gate": Command(
            repo.path, [arc, "status"], "waiting at the impl gate", stand(submitted)
        ),
        "submit, stray file": Command(
            repo.path, [arc, "submit"], "out of scope", stand(verified, stray=True)
        ),
        "write": Command(repo.path, [arc, "step", "S1"], "✓ S1", stand(unmarked)),
        "status": Command(repo.path, [arc, "status"], task, stand(unmarked)),
        "status, no index": Command(repo.path, [arc, "status"], task, forget),
        "status --line": Command(repo.path, [arc, "status", "--line"], task),
        "hook": Command(repo.path, [arc, "hook", "claude"], '"deny"', stdin=json.dumps(edit)),
        "hook, through uv": Command(
            repo.path, [*from_a_clone, "hook", "claude"], '"deny"', stdin=json.dumps(edit)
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
    code, seconds, megabytes = done.stdout.split()[-3:]
    if code != "0" or command.prints not in done.stdout:
        sys.exit(f"{command.words} failed:\n{done.stdout[-2000:]}{done.stderr}")
    return float(seconds), float(megabytes)


def targets(cpu: dict[tuple[str, str, int], float], megabytes: float) -> list[tuple[str, float, float]]:
    def to_backlog(job: str, size: int) -> float:
        situations = ["status", "status, at a gate"] if job == "status" else [job]
        return max(cpu["Arc", situation, size] for situation in situations) / cpu["Backlog.md", job, size]

    growth = max(cpu[key] / cpu["Arc", key[1], 1_000] for key in cpu if key[2] == 10_000)
    return [
        ("status, 10 tasks, to Backlog.md", to_backlog("status", 10), 0.5),
        ("status, 1,000 tasks, to Backlog.md", to_backlog("status", 1_000), 0.2),
        ("write, 10 tasks, to Backlog.md", to_backlog("write", 10), 1),
        ("write, 1,000 tasks, to Arc at 10", cpu["Arc", "write", 1_000] / cpu["Arc", "write", 10], 1.3),
        ("search, 1,000 tasks, to Backlog.md", to_backlog("search", 1_000), 1),
        ("hook, at its slowest size, to Python", max(cpu["Arc", "hook", size] for size in SIZES), 4),
        ("steepest growth from 1,000 to 10,000 tasks", growth, 10),
        ("status, 1,000 tasks, peak MB", megabytes, 50),
    ]


def compare(folder: Path, rounds: int) -> int:
    install(folder)
    shutil.rmtree(folder / "work", ignore_errors=True)
    (folder / "work/home").mkdir(parents=True)
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(SETTINGS, PATH=path, HOME=str(folder / "work/home"), LANG="C.UTF-8")

    python = ("Python", "-c pass", 0)
    commands = {python: Command(folder, [folder / "empty/bin/python", "-c", "pass"], "")}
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

    print(f"{'':38}{'ms':>8}{'× Python':>10}{'MB':>6}")
    for key in sorted(commands, key=lambda key: key[1:]):
        print(
            f"{key[1]:18}{key[2]:7,}  {key[0]:11}{seconds[key] * 1000:8.0f}{cpu[key]:10.1f}{peak[key]:6.0f}"
        )
    statuses = [key for key in commands if key[0] == "Arc" and "status" in key[1] and key[2] == 1_000]
    results = targets(cpu, max(peak[key] for key in statuses))
    print()
    for name, value, most in results:
        print(f"{name:44}{value:7.2f}  at most {most:<4g} {'met' if value <= most else 'MISSED'}")
    return int(any(value > most for _, value, most in results))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work here, and leave the repositories")
    options = parser.parse_args()
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as temporary:
        return compare(Path(options.keep or temporary).resolve(), options.rounds)


if __name__ == "__main__":
    sys.exit(main())
