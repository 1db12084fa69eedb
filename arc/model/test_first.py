"""Tests that were seen to fail before the fix. They are frozen, and further tests may be added beside them."""

from collections.abc import Sequence

from arc.model.code import Code
from arc.model.events import Approval
from arc.model.evidence import checks_of, failed_on_its_merits
from arc.model.scope import Scope
from arc.model.task import Task


def seen_to_fail(task: Task, code: Code | None) -> list[str]:
    """The criteria whose checks failed earlier in the task, on tests that are still there."""
    criteria = {check.command: check.criteria for check in checks_of(task.plan, None)}
    for approval in reversed(task.chain):
        failed = [result for result in approval.get("results", []) if failed_on_its_merits(result)]
        ids = [id for result in failed for id in criteria.get(result["command"], [])]
        if ids and "tests" in approval and not (code and altered_tests(task, approval, code)):
            return ids
    return []


def altered_tests(task: Task, seen_failing: Approval, code: Code) -> list[str]:
    if seen_failing["tests"] == code.tests:
        return []
    if not code.tree.git:
        return ["a test file"]
    is_test, altered = Scope(["tests"], task.plan, task.rules).allows, []
    for path, frozen in task.files(seen_failing).items():
        now = code.changes.files.get(path)
        if is_test(path) and (now is None or now["after"] != frozen["after"]):
            old, new = code.tree.lines(path, frozen["after"]), now and code.tree.lines(path, now["after"])
            if not old or not new or not only_gained_paragraphs(old, new):
                altered.append(path)
    return altered


def only_gained_paragraphs(old: Sequence[str], new: Sequence[str]) -> bool:
    """Is every old line still there, with each addition beside a blank line or at the end?

    So a test or an import can be added, and a `return` cannot be slipped into a test. The lines are hashes.
    """
    at = 0
    for number, line in enumerate(old):
        start = at
        while at < len(new) and new[at] != line:
            at += 1
        if at == len(new):
            return False
        neighbours = [*old[max(0, number - 1) : number + 1], new[start], new[max(start, at - 1)]]
        if at > start and _BLANK not in neighbours:
            return False
        at += 1
    return True


_BLANK = "47DEQpj8HBSa-_TI"  # the hash of an empty line
