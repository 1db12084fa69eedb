"""Kill writers at random moments: python benchmarks/kills.py [--kills N] [--seed S]

A forked writer takes tasks through their lifecycle, and reports each event as its verb returns, until SIGKILL
ends it. Half of the kills come after a random time. Writing is a small part of that time, so the other half
come a random number of function calls after a file is opened for writing. Exits 1 at the first loss.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any, NoReturn

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from scratch import REPORT, Repo, plan_text

Histories = dict[str, list[dict[str, Any]]]


class LossError(Exception):
    pass


def act(repo: Repo, random: Random) -> str:
    """Do the next thing, and return the event that it must have recorded."""
    project, view = repo.project, repo.view()
    if view is None:
        project.new("Say hello")
        return "initialized"
    phase, verb = view["phase"], view["next"]["verb"]
    if verb == "approve" and random.random() < 0.1:
        repo.reject("Once more", view["id"])
        return f"{phase} rejected"
    if verb == "approve":
        repo.approve(view["id"])
        return f"{phase} approved"
    if verb == "step":
        repo.write("src/greet.py", f"GREETING = 'hello, {view['id']}'\n")
        project.step("S1")
        return "steps done"
    if verb == "verify":
        project.verify()
        return "checks run"
    if phase == "verify" and random.random() < 0.1:
        project.reopen("impl")
        return "impl reopened"
    if phase in ("plan", "verify"):
        repo.write(view["artifacts"][phase], plan_text(check="true") if phase == "plan" else REPORT)
    project.submit()
    return f"{phase} drafted"


def die_after(calls: int) -> None:
    """After so many calls and returns from now."""

    def on_call(*_: object) -> None:
        nonlocal calls
        if (calls := calls - 1) <= 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(on_call)


def die_while_writing(files: int, calls: int) -> None:
    """After Arc has opened so many files for writing, and then made so many calls and returns."""

    def on_audit(event: str, details: tuple[Any, ...]) -> None:
        nonlocal files
        is_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and "/.arc/" in str(details[0])
        if is_write and (files := files - 1) == 0:
            die_after(calls)

    sys.addaudithook(on_audit)


def write_until_killed(repo: Repo, random: Random, reports: int, aimed: bool) -> NoReturn:
    try:
        if aimed:
            die_while_writing(random.randint(1, 8), random.randint(1, 24))
        while True:
            os.write(reports, f"{act(repo, random)}\n".encode())
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def kill_a_writer(repo: Repo, random: Random, aimed: bool) -> list[str]:
    """The events that it reported."""
    (reading, writing), own = os.pipe(), Random(random.random())
    writer = os.fork()
    if writer == 0:
        os.close(reading)
        write_until_killed(repo, own, writing, aimed)
    os.close(writing)
    if not aimed:
        time.sleep(random.uniform(0, 0.3))
        os.kill(writer, signal.SIGKILL)
    with open(reading) as reports:
        reported = reports.read().splitlines()
    if os.waitstatus_to_exitcode(os.waitpid(writer, 0)[1]) != -signal.SIGKILL:
        raise LossError("a command failed after the kill before")
    return reported


def inspect(repo: Repo, before: Histories, reported: list[str]) -> Histories:
    status = repo.project.status(all=True)
    if status["problems"]:
        raise LossError(status["problems"][0]["message"])
    states = {row["id"]: repo.state(row["id"]) for row in status["tasks"]}
    now = {task: state["history"] for task, state in states.items()}
    if any(now.get(task, [])[: len(history)] != history for task, history in before.items()):
        raise LossError("a history lost or changed an event")
    added = Counter(e["event"] for task, history in now.items() for e in history[len(before.get(task, [])) :])
    if Counter(reported) - added or added.total() > len(reported) + 1:  # one verb was under way
        raise LossError(f"the writer reported {reported}, but the states gained {list(added.elements())}")
    if any(row["status"] != "done" and row["id"] != status["active"] for row in status["tasks"]):
        raise LossError("an open task is no longer taken up, so nothing guards it")
    if any(row["status"] == "stale" for row in status["tasks"]):
        raise LossError("an approval no longer holds")
    if not all((repo.path / path).is_file() for s in states.values() for path in s["artifacts"].values()):
        raise LossError("an artifact is missing")
    rows = {task: {"title": state["title"], "phase": state["phase"]} for task, state in states.items()}
    if rows and json.loads(repo.read(".arc/index.json"))["tasks"] != rows:
        raise LossError("the index differs from the states")
    return now


def run(folder: Path, kills: int, seed: int) -> int:
    os.environ.update(GIT_CONFIG_NOSYSTEM="1", GIT_CONFIG_GLOBAL=str(folder / "gitconfig"))
    (folder / "gitconfig").write_text("[user]\nname = Developer\nemail = developer@example.com\n")
    Repo.create(folder / "warm-up").finished()  # so that no writer spends its short life on imports
    repo, random = Repo.create(folder / "project"), Random(seed)
    histories: Histories = {}
    try:
        for number in range(1, kills + 1):
            histories = inspect(repo, histories, kill_a_writer(repo, random, aimed=number % 2 == 0))
        histories = inspect(repo, histories, [act(repo, random)])
    except LossError as loss:
        print(f"LOST at kill {number}: {loss}")
        return 1
    events, unfinished = sum(map(len, histories.values())), len(list(repo.path.glob(".arc/local/*.tmp")))
    print(f"{kills} kills, {unfinished} of them with a file half made.")
    print(f"{len(histories)} tasks, {events} events, nothing lost.")
    return 0


def main(run: Callable[[Path, int, int], int], description: str) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return run(Path(folder).resolve(), options.kills, options.seed)


if __name__ == "__main__":
    sys.exit(main(run, __doc__))
