"""Shows that the state machine can fail: breaks each of Arc's rules in turn, and runs the machine.

python benchmarks/broken_rules.py [WORD]

A break replaces functions of Arc by name, and is given the real one first. This file is also the pytest plugin
that applies the break which ARC_BROKEN_RULE names.
"""

import inspect
import os
import pkgutil
import re
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BREAKS = {}


def breaks(rule, name):
    def register(replacement):
        BREAKS.setdefault(rule, {})[name] = replacement
        return replacement

    return register


@breaks("submit passes a gate by itself", "arc.gate.passing.needs_person")
def only_for_the_plan(real, gate):
    return gate.name == "plan"


@breaks("submit passes a gate by itself", "arc.rules.task.Task._may_pass")
@breaks("a grant passes a concern", "arc.rules.task.Task.person_saw")
@breaks("a grant passes a new command", "arc.rules.task.only_adds_files")
def always(real, *arguments):
    return True


@breaks("an approval ignores what was on screen", "arc.commands.approve.as_seen")
def whatever_is_there(real, store, name, digest, **options):
    return pkgutil.resolve_name("arc.commands.approve.at_gate")(store, name, **options)


@breaks("a changed artifact stays approved", "arc.rules.standing.standing_of")
def with_the_approved_artifacts(real, task, artifacts, *rest, **options):
    approved = {phase: approval.get("artifact") for phase, approval in task.approvals.items()}
    return real(task, {**artifacts, **approved}, *rest, **options)


@breaks("a changed plan traps the task", "arc.rules.standing.standing_of")
def with_no_amendment_waiting(real, *arguments, **options):
    standing = real(*arguments, **options)
    is_amendment = standing.status == "waiting" and standing.gate["name"] != standing.phase
    return standing._replace(status="stale") if is_amendment else standing


@breaks("reopen takes no approval away", "arc.rules.task.Task._go_back")
def keeping_later_approvals(real, task, phase, *rest):
    others = {name: approval for name, approval in task.approvals.items() if name != phase}
    real(task, phase, *rest)
    task.approvals = others


@breaks("the hook allows more than the gate", "arc.hook.guard.judge_write")
def allowing_tests(real, path, *rest, **options):
    return None if Path(path).parent.name == "tests" else real(path, *rest, **options)


@breaks("the gate allows more than the hook", "arc.changes.work.Work.changes")
def allowing_markdown(real, work):
    changes = real(work)
    return changes._replace(out_of_scope=[path for path in changes.out_of_scope if not path.endswith(".md")])


@breaks("old evidence counts", "arc.rules.evidence.runs_on")
def on_any_code(real, task, work):
    return task.runs


@breaks("a failed check counts", "arc.rules.evidence.Evidence.is_enough")
def also_when_failing(real, evidence):
    return evidence.fails or real(evidence)


@breaks("history loses its runs", "arc.rules.task.Task.append")
def dropping_runs(real, task, event):
    task.state["history"] = [stored for stored in task.state["history"] if stored["event"] != "checks run"]
    real(task, event)


@breaks("the index falls behind", "arc.store.Store.cache")
def writing_the_index_once(real, store, path, text):
    return not (path.endswith("index.json") and Path(store.root, path).exists()) and real(store, path, text)


@breaks("a grant outlives its phase", "arc.rules.task.Task.is_granted")
def to_the_end(real, task, phase):
    return task.grant is not None and phase != "plan"


@breaks("git takes the task with it", "arc.store.rescue.loss_of")
@breaks("a worktree is not guarded", "arc.hook.guard.project_around")
def nothing(real, *arguments):
    return None


def apply(rule, patch):
    """Raises if a name is gone, or no longer takes what its replacement passes on."""
    owners = {name: pkgutil.resolve_name(name.rpartition(".")[0]) for name in BREAKS[rule]}
    modules = [module for name, module in sys.modules.items() if name.startswith("arc.")]
    for name, replacement in BREAKS[rule].items():
        owner, attribute = owners[name], name.rpartition(".")[2]
        real = inspect.getattr_static(owner, attribute)
        if isinstance(real, property | cached_property):
            getter = real.fget if isinstance(real, property) else real.func
            patch.setattr(owner, attribute, property(standing_in(getter, replacement)))
            continue
        # A module that imported the function holds it too.
        for holder in {owner, *(module for module in modules if vars(module).get(attribute) is real)}:
            patch.setattr(holder, attribute, standing_in(real, replacement))


def standing_in(real, replacement):
    needed = [p for p in inspect.signature(real).parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    inspect.signature(replacement).bind(real, *needed)
    return lambda *arguments, **options: replacement(real, *arguments, **options)


def pytest_configure():
    if rule := os.environ.get("ARC_BROKEN_RULE"):
        apply(rule, pytest.MonkeyPatch())


def caught_by(rule):
    environment = {"ARC_MACHINE_EXAMPLES": "200", **os.environ, "ARC_BROKEN_RULE": rule}
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "benchmarks.broken_rules"]
    command.append("tests/gate/test_gates_hold.py")
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    places = re.findall(r"test_gates_hold.py:\d+: in (\w+)", done.stdout)
    if done.returncode and not (places and "AssertionError" in done.stdout):
        sys.exit(done.stdout + done.stderr)  # a crash is no catch
    return places[0] if places else None


def main():
    if place := caught_by(""):
        sys.exit(f"With nothing broken, it fails in {place}.")
    print(f"{'nothing is broken':42} passes", flush=True)
    missed = 0
    for rule in BREAKS:
        if all(word in rule for word in sys.argv[1:]):
            place = caught_by(rule)
            missed += place is None
            print(f"{rule:42} {f'caught in {place}' if place else 'NOT CAUGHT'}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
