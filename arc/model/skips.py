"""A pass in which the tests did not run is no pass."""

import re

from arc.model.code import Code
from arc.model.evidence import Evidence
from arc.model.patterns import Patterns
from arc.model.results import Counts
from arc.model.task import Task
from arc.model.text import count, told_counts

# How the usual runners are told to skip a test, or to expect it to fail.
_SKIP = (
    r"(?i:skip|xfail|expectedFailure|[@\[](?:ignore|disabled))"
    r"|\.(?:todo|only)\b|\b(?:xit|xtest|xdescribe|pending)\b"
)


def not_run(task: Task, code: Code, evidence: Evidence) -> str | None:
    """Why this check of a criterion or a promise passed with too little run, if it did."""
    result, name = evidence.result, evidence.check.name
    if result is None or evidence.outcome != "passed" or not evidence.check.ids or "counts" not in result:
        return None
    counts = result["counts"]
    if not counts["passed"]:
        return f"The check {name} passed, but ran no test ({told_counts(counts)})."
    if not counts["skipped"]:
        return None
    skips = f"The check {name} skips {count(counts['skipped'], 'test')}"
    is_test = Patterns(task.rules["test_files"] if task.rules else [])
    before = _counts_before(evidence)
    if before and not any(map(is_test, code.arrived)):
        return (
            f"{skips}. Before the work it skipped {before['skipped']}."
            if counts["skipped"] > before["skipped"]
            else None
        )
    # With no run to compare with, or with other people's tests pulled in since, the task's own diff must tell.
    diff = code.diff_of([path for path in code.changes.files if is_test(path)])
    added, removed = (
        len(re.findall(rf"(?m)^{sign}(?!{sign}{sign}).*(?:{_SKIP})", diff)) for sign in (r"\+", "-")
    )
    return f"{skips}, and this task marks a test to be skipped." if added > removed else None


def _counts_before(evidence: Evidence) -> Counts | None:
    before = evidence.before
    if before is None or before.get("did_not_load") or not any(before.get("counts", {}).values()):
        return None
    return before["counts"]
