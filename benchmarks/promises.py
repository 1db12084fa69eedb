"""Do promises stay cheap and quiet? python benchmarks/promises.py [PATH_TO_A_CLONE_OF_A_PYTHON_PROJECT]

With a clone, 20 tasks in a row each add a tested function to one of its modules, and 5 of them also break the
function of an earlier task.
"""

import statistics
import sys
from pathlib import Path
from random import Random

from common import cpu_ratio, cpu_seconds, scratch_folder, submit_call, verdict
from crowd import copy_tasks
from scratch import Repo

from arc import ArcError
from arc.gate import Gate
from arc.history.promises import Promises
from arc.store import tasks

FINISHED = 1_000
TASKS, PLANTED, MODULES = 20, (5, 9, 12, 16, 19), 4


def after_finished(folder, count):
    """Every finished task changed the file that the plan names, which is the most that it can inherit."""
    repo = Repo.create(folder)
    copy_tasks(repo, [repo.finished()], count - 1)
    repo.commit()
    return repo, repo.drafted()


def costs(folder):
    """Other parts of `submit` grow with the tasks too, so the search for promises is also timed alone."""
    repo, task = after_finished(folder / "many", FINISHED)
    rewind, submit = submit_call(repo, task)
    gate = Gate.inspect(repo.store, tasks.named(repo.store, task))
    plan, rules = gate.reading.plan, gate.rules

    def find():
        named = Promises(repo.store).inherited_by(gate.task, plan, rules).promises
        assert sum(1 + promise.get("more", 0) for promise in named) == FINISHED

    def added():
        rewind()
        whole, finding = cpu_seconds(submit), cpu_seconds(find, in_process=True)
        return finding / (whole - finding)

    def forget():
        rewind()
        (repo.path / ".arc/local/promises.json").unlink()

    share = statistics.median([added() for _ in range(10)][1:])
    one = submit_call(*after_finished(folder / "one", 1))
    return [
        ("finding the promises of 1,000 tasks, to the rest of submit", share, 0.2),
        ("all of submit: 1,000 finished tasks, to 1", cpu_ratio((rewind, submit), one), None),
        ("the same, with no promises remembered yet", cpu_ratio((forget, submit), one, 3), None),
    ]


def in_a_row(repo):
    """How many planted regressions got through, and how many other alarms there were."""
    random, missed, false_alarms, promised = Random(1), 0, 0, []
    modules = [name for name in repo.git("ls-files", "*.py").split() if "test" not in name and "/" in name]
    modules = sorted(modules, key=lambda name: -len(repo.read(name)))[:MODULES]
    for number in range(TASKS):
        module, test = modules[number % MODULES], f"promised/test_{number}.py"
        task = repo.planned("do", title=f"Task {number}", files=[module, test], check=f"python {test}")
        if "baseline" in repo.view(task)["next"]["text"]:
            false_alarms += len([name for name in failing(repo, task) if "." in name])
        repo.write(module, f"{repo.read(module)}\n\ndef added_{number}():\n    return {number} + 1\n")
        source = f"open({module!r}).read().split('def added_{number}(')[1].split('\\n\\n')[0]"
        repo.write(test, f"exec('def f(' + {source})\nassert f() == {number + 1}\n")
        if number in PLANTED:
            victim = random.choice(range(number % MODULES, number, MODULES))
            repo.replace(module, f"return {victim} + 1\n", f"return {victim} - 1\n")
            raised = failing(repo, task)
            missed += promised[victim] not in raised
            false_alarms += len(set(raised) - {promised[victim]})
            repo.replace(module, f"return {victim} - 1\n", f"return {victim} + 1\n")
        false_alarms += len(failing(repo, task))
        view = repo.project.submit(task)
        if view["status"] == "waiting":
            false_alarms += len(view["concerns"])
            repo.approve(task)
        promised.append(f"{task}.C1")
        repo.commit(f"Task {number}")
    return missed, false_alarms


def failing(repo, task):
    try:
        repo.project.verify(task)
    except ArcError:
        return [
            name for result in repo.events(task)[-1]["results"] if result["exit"] for name in result["ids"]
        ]
    return []


def main():
    with scratch_folder() as folder:
        rows = costs(folder)
        if sys.argv[1:]:
            missed, false_alarms = in_a_row(Repo(Path(sys.argv[1]).resolve()).clone(folder / "real"))
            rows += [
                (f"of {len(PLANTED)} planted regressions, missed", missed, 0),
                ("false alarms", false_alarms, 0),
            ]
        return verdict(rows)


if __name__ == "__main__":
    sys.exit(main())
