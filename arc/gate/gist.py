"""A gate in two lines, the worst first, for a dialog that may show no more."""

from arc.gate.gate import Gate
from arc.gate.summary import notes
from arc.model.requirements import commands, present_run
from arc.model.scope import step_patterns
from arc.model.text import printable, some
from arc.storage.store import Store


def gist(store: Store, gate: Gate) -> list[str]:
    task, plan, changes = gate.task, gate.reading.plan, gate.look.changes
    counts = {
        "OUT OF SCOPE": len(changes.out_of_scope),
        "NOT MET": sum(not verdict["met"] for verdict in gate.reading.verdicts or []),
        "NOTES": len(list(notes(store, gate))),
    }
    alarms = "".join(f"{name}: {count}. " for name, count in counts.items() if count)
    if plan:
        new = [pattern for pattern in step_patterns(plan) if pattern not in step_patterns(task.plan)]
        files = f"{'May now also change' if task.plan else 'May change'}: {some(new) or 'no code'}"
        checks = " ".join(f"$ {command}" for command in commands(plan, gate.rules)) or "No check."
    else:
        run = present_run(task, gate.look)
        passed = sum(result["exit"] == 0 for result in run["results"]) if run else 0
        files = f"Changed: {some(list(changes.files)) or 'nothing'}"
        checks = f"Checks passed: {passed} of {len(commands(task.plan, task.rules))}"
    return [printable(line).replace("\n", " ⏎ ") for line in (alarms + files, checks)]
