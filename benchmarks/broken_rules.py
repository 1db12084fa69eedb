"""Shows that the state machine can fail: breaks each rule in a copy of Arc, and runs it there.

python benchmarks/broken_rules.py [WORD]
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
BREAKS = {
    "submit passes a gate by itself": (
        "waits = blocked or passing.needs_person(gate)",
        'waits = gate.name == "plan"',
        'return (granted or not phase["gate"]) and all(map(self.person_saw, raised))',
        "return True",
    ),
    "an approval ignores what was on screen": ("if gate.digest != digest.strip().lower():", "if False:"),
    "a changed artifact stays approved": (
        'task.approvals[name].get("artifact") != artifacts.get(name)',
        "False",
    ),
    "reopen takes no approval away": (
        "for name, a in self.approvals.items() if self.position(name) < start}",
        "for name, a in self.approvals.items() if name != phase}",
    ),
    "the hook allows more than the gate": (
        "standing.writable.allows(relative)",
        "(standing.writable.allows(relative) or relative.startswith('tests/'))",
    ),
    "the gate allows more than the hook": (
        "in_scope = scope.allows(path)",
        "in_scope = scope.allows(path) or path.endswith('.md')",
    ),
    "old evidence counts": ('names.intersection(run["fingerprints"])', "True"),
    "a failed check counts": ("(self.fails and self.waived)", "self.fails"),
    "history loses its runs": (
        '        self.state["history"].append(kept.store_event(self.state, event))',
        '        self.state["history"] = [e for e in self.state["history"] if e["event"] != "checks run"]\n'
        '        self.state["history"].append(kept.store_event(self.state, event))',
    ),
    "the index falls behind": ("return index != old and store.cache(", "return not old and store.cache("),
    "a changed plan traps the task": (
        '    if not submission or submission["phase"] != gate["name"]:',
        '    if not submission or submission["phase"] != task.phase["name"]:',
    ),
    "a grant passes a concern": (
        '        return concern["code"] != "out_of_scope" and any(',
        "        return True or any(",
    ),
    "a grant outlives its phase": ('<= self.position(self.grant["through"])', "<= 99"),
    "a grant passes a new command": (
        "    if old_text is None or new_text is None or _prose",
        "    return True\n    if _prose",
    ),
    "git takes the task with it": (
        "    task = ahead_of(store, copy, task_id) if copy else None",
        "    task = None",
    ),
    "a worktree is not guarded": (
        "own.open_tasks or own.unreadable else project_around(store)",
        "True else None",
    ),
}


def broken_copy(folder, replacements):
    for name in ("arc", "templates", "tests"):
        shutil.copytree(ROOT / name, folder / name)
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        (path,) = (path for path in (folder / "arc").rglob("*.py") if old in path.read_text("utf-8"))
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def caught_by(replacements):
    with tempfile.TemporaryDirectory() as folder:
        broken_copy(Path(folder), replacements)
        environment = {**os.environ, "PYTHONPATH": folder, "ARC_MACHINE_EXAMPLES": "200"}
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "tests/gate/test_gates_hold.py"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    places = re.findall(r"test_gates_hold.py:\d+: in (\w+)", done.stdout)
    if done.returncode and not (places and "AssertionError" in done.stdout):
        sys.exit(done.stdout)  # a crash is no catch
    return places[0] if places else None


def main():
    if place := caught_by(()):
        sys.exit(f"With nothing broken, it fails in {place}.")
    print(f"{'nothing is broken':42} passes", flush=True)
    missed = 0
    for name, replacements in BREAKS.items():
        if all(word in name for word in sys.argv[1:]):
            place = caught_by(replacements)
            missed += place is None
            print(f"{name:42} {f'caught in {place}' if place else 'NOT CAUGHT'}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
