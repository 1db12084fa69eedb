"""What the benchmarks share: scratch repositories that no setting of this machine reaches, and a stopwatch."""

import os
import resource
import statistics
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from arc.clients.people import agent_in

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


def cpu_ratio(first, second, rounds=9):
    """The median of `first`'s CPU time over `second`'s. Each is a pair: what prepares it, and what is timed."""

    def seconds(prepare, action):
        prepare()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        action()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return statistics.median([seconds(*first) / seconds(*second) for _ in range(rounds + 1)][1:])


def verdict(rows):
    """Prints each figure beside its target, and returns the exit code."""
    for name, value, most in rows:
        print(f"{name:62}{value:9,.2f}  at most {most:<5g} {'met' if value <= most else 'MISSED'}")
    return int(any(value > most for _, value, most in rows))
