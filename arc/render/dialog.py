"""A gate report in two lines, the worst first, for a dialog that may show no more."""

from arc.model.report import Report
from arc.model.scope import step_patterns
from arc.model.text import count, printable, some
from arc.render import words


def headline(report: Report) -> list[str]:
    alarms = [words.concerns_in_a_line(report.concerns).upper()]
    if report.notes:
        alarms.append(f"{count(len(report.notes), 'note')}.")
    if report.is_plan_gate:
        old = set(step_patterns(report.task.plan))
        new = [pattern for pattern in step_patterns(report.plan) if pattern not in old]
        files = f"{'May now also change' if old else 'May change'}: {some(new) or 'no code'}"
        checks = " ".join(f"$ {evidence.check.command}" for evidence in report.evidence) or "No check."
    else:
        changed = some([file.path for file in report.files]) or "nothing"
        files = f"Changed: {changed} {words.lines_of(report.files)}"
        passed = sum(evidence.outcome == "passed" for evidence in report.evidence)
        checks = f"Checks passed: {passed} of {len(report.evidence)}"
    return [printable(line.strip()).replace("\n", " ⏎ ") for line in (" ".join([*alarms, files]), checks)]
