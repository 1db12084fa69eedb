"""What the benchmarks share: scratch repositories that no setting of this machine reaches, and a stopwatch."""

import os
import resource
import statistics
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from arc.clients import agent_in
from arc.store import rescue
from arc.store.state import state_path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "gitconfig")
        config.write_text("[user]\nname = Developer\nemail = developer@example.com\n[gc]\nauto = 0\n")
        for name in [name for name in os.environ if name.startswith("GIT_") or agent_in({name: "1"})]:
            del os.environ[name]
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile Arc anew
        os.environ.update(GIT_CONFIG_NOSYSTEM="1", GIT_CONFIG_GLOBAL=str(config))
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        yield Path(folder).resolve()


def rewinder(repo, task):
    """What puts a task's state back as it is now. The rescue copy goes back too, or Arc would see a loss."""
    path = state_path(task)
    state = repo.read(path)

    def rewind():
        for store in (repo.store, rescue.copy_of(repo.store)):
            Path(store.root, path).write_text(state, encoding="utf-8")

    return rewind


def submit_call(repo, task):
    def submit():
        assert repo.json("submit", task)["data"]["status"] == "waiting"

    return rewinder(repo, task), submit


def cpu_seconds(action, *, in_process=False):
    """Of the processes that `action` starts, and with `in_process` of this one too."""
    whose = [resource.RUSAGE_CHILDREN, resource.RUSAGE_SELF] if in_process else [resource.RUSAGE_CHILDREN]

    def used():
        return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, whose))

    before = used()
    action()
    return used() - before


def cpu_ratio(first, second, rounds=9):
    """The median of `first`'s CPU time over `second`'s. Each is a pair: what prepares it, and what is timed."""

    def seconds(prepare, action):
        prepare()
        return cpu_seconds(action)

    return statistics.median([seconds(*first) / seconds(*second) for _ in range(rounds + 1)][1:])


def verdict(rows):
    """Prints each figure beside its target, if it has one, and returns the exit code."""
    missed = False
    for name, value, most in rows:
        judged = ""
        if most is not None:
            judged = f"  at most {most:<5g} {'met' if value <= most else 'MISSED'}"
            missed |= value > most
        print(f"{name:62}{value:9,.2f}{judged}")
    return int(missed)
