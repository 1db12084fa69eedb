"""What a check's output says: how many tests ran, and whether the code loaded at all."""

import re

from arc.checks.runners import FAILED_TEST, LOAD_ERRORS, RUNNERS, Runner
from arc.model.results import Counts

_SHELL_COULD_NOT_RUN = (126, 127)


def counts(command: str, output: str) -> Counts | None:
    """The sum of all summaries. None if the output does not tell."""
    found = [
        _counts_in(summary[0], runner, command)
        for runner in RUNNERS.values()
        for summary in re.finditer(runner.summary, output, re.MULTILINE)
    ]
    total: Counts = {
        "passed": sum(one["passed"] for one in found),
        "failed": sum(one["failed"] for one in found),
        "skipped": sum(one["skipped"] for one in found),
    }
    if any(total.values()):
        return total
    if any(_has(runner.uncounted, f"{command}\n{output}") for runner in RUNNERS.values()):
        return None
    if found or any(_has(runner.no_tests, output) for runner in RUNNERS.values()):
        return total
    return None


def did_not_load(exit_code: int, output: str, counted: Counts | None) -> bool:
    """For a check that failed: true if no test failed on its merits, and something kept tests from running."""
    if counted is None:
        if _has(FAILED_TEST, output):
            return False
    elif counted["failed"] > sum(_sum(runner.false_failure, output) for runner in RUNNERS.values()):
        return False
    elif not any(counted.values()):
        return True
    signs = [*LOAD_ERRORS, *(runner.not_loaded for runner in RUNNERS.values())]
    return exit_code in _SHELL_COULD_NOT_RUN or any(_has(sign, output) for sign in signs)


def _counts_in(summary: str, runner: Runner, command: str) -> Counts:
    failed, skipped = _sum(runner.failed, summary), _sum(runner.skipped, summary)
    # unittest counts each failed subtest, so there can be more failures than tests.
    passed = max(_sum(runner.passed, summary), _sum(runner.total, summary) - failed - skipped)
    if _has(runner.selects, command):
        skipped = 0  # else each new test beside the selected ones would look like one more skipped
    return {"passed": passed, "failed": failed, "skipped": skipped}


def _sum(pattern: str, text: str) -> int:
    return sum(int(match[1]) if match.groups() else 1 for match in re.finditer(pattern, text, re.MULTILINE))


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.MULTILINE) is not None
