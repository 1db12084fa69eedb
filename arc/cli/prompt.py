"""The questions that a person answers at a terminal."""

import os
import shlex
import subprocess
import sys
from contextlib import suppress
from typing import TextIO

from arc.cli import output
from arc.gate import report as gate_report
from arc.gate.gate import Gate
from arc.model.errors import ArcError
from arc.model.task import Task
from arc.render import terminal, words
from arc.verbs import decisions

_YES = ("y", "yes")
_DIFF_TONES = {"+": "good", "-": "bad", "@": "accent", "d": "title"}


def screen() -> TextIO:
    return sys.stderr if output.Options.json or not sys.stdout.isatty() else sys.stdout


def ask_to_approve(gate: Gate, waiver: str | None, through: str | None) -> str | None:
    """Returns the phase that the person grants, if any. It is refused unless they say yes."""
    decisions.check_through(gate, through)
    report = gate_report.at_gate(gate)
    output.say([*terminal.summary(report), ""], screen())
    decisions.check_waiver(gate, waiver)

    offer = gate.worth_granting[-1] if gate.worth_granting and not through else None
    has_diff = any(file.out_of_scope or (report.covers_code and not file.approved) for file in report.files)
    keys = [f"t: approve through {offer}"] if offer else []
    keys += ["d: the diff"] if has_diff else []
    beside = [
        ("quiet", terminal.grant_hint(report, "arc approve") if offer and report.is_plan_gate else ""),
        ("warn", f"Waived: {waiver}" if waiver else ""),
        ("bad", words.concerns_in_a_line(report.concerns)),
    ]
    question = f"Approve {gate.name}{f', and let the gates through {through} pass' if through else ''}?"
    while True:
        output.say([line for line in beside if line[1]], screen())
        answer = _ask(question, f"({', '.join(keys)}) " if keys else "")
        if answer != "d":
            break
        _page(gate_report.diff_at(gate, report) or "No line differs.")
    if answer == "t" and offer:
        return offer
    if answer not in _YES:
        hint = f"To send it back: arc reject {gate.task.id} -m WHY"
        raise ArcError("declined", "Not approved. Nothing changed.", hint)
    return through


def ask_to_drop(task: Task) -> str:
    output.say([[("accent", task.id), "  ", ("title", task.state["title"])]], screen())
    if _ask("Drop this task for good?") not in _YES:
        raise ArcError("declined", "Not dropped. Nothing changed.", "To drop another task, give its id.")
    return task.id


def _ask(question: str, keys: str = "") -> str:
    print(f"{question} [y/N] {keys}", end="", file=screen(), flush=True)
    return sys.stdin.readline().strip().lower()


def _page(diff: str) -> None:
    lines = [(_DIFF_TONES.get(line[:1], "plain"), line) for line in diff.removesuffix("\n").split("\n")]
    text = output.as_text(lines, output.coloured(screen()))
    pager = shlex.split(os.environ.get("PAGER") or "less", posix=os.name != "nt")
    # As git does: keep the colours, and do not page what fits on one screen.
    environment = {"LESS": "FRX", **os.environ}
    with suppress(OSError):
        subprocess.run(pager, input=text.encode(), stdout=screen(), env=environment)
        return
    output.say(lines, screen())
