"""What a check's output says: how many tests ran, whether the code loaded at all, and which tests failed and why.

To add a runner, add a row here and its real output to tests/checks/samples/. Each field of a row is a regular
expression, in which `^` and `$` mark a line's start and end.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from arc.rules.shapes import Counts

NEVER = "(?!)"


class Runner(NamedTuple):
    summary: str
    """The closing lines. The next four are looked for inside them: each match adds its number, or else 1."""
    passed: str = NEVER
    failed: str = NEVER
    skipped: str = NEVER
    total: str = NEVER
    """For a runner that does not say how many passed."""
    no_tests: str = NEVER
    """In place of a summary, when no test ran."""
    uncounted: str = NEVER
    """In the output or the command: no count would be known, so zeros must not be claimed."""
    selects: str = NEVER
    """In the command: the runner will call the tests that were not selected skipped."""
    not_loaded: str = NEVER
    false_failure: str = NEVER
    """Once for each file that did not load and that the summary counts as a failed test."""
    heading: str = NEVER
    """The line that starts the account of one failure."""
    reason: str = ""
    """The lines under a heading that say why. By default they all do."""


RUNNERS = {
    "pytest": Runner(
        summary=r"^(?:=+ )?(?:no tests ran|\d+ (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)"
        r"(?:, \d+ [a-z ]+)*) in [\d.]+(?:s| seconds)\b.*",
        passed=r"(\d+) x?passed",
        failed=r"(\d+) (?:failed|error)",
        skipped=r"(\d+) (?:skipped|xfailed)",
        not_loaded=r"^_+ ERROR collecting |^ERROR [^\s:]+\.py\b(?!::)|^ImportError while loading conftest"
        r"|^E +(?:Syntax|Indentation|Tab)Error: |^ERROR: usage: ",
        false_failure=r"^ERROR [^\s:]+\.py\b(?!::)|^FAILED \S+ - +File \".*\.py\", line \d+$",
        heading=r"^_+ \S.* _+$",
        reason=r"^E ",
    ),
    "unittest": Runner(
        summary=r"^Ran \d+ tests? in .*\n+(?:OK|FAILED|NO TESTS RAN).*",
        total=r"Ran (\d+)",
        failed=r"(?:\(failures|errors|unexpected successes)=(\d+)",
        skipped=r"(?:skipped|expected failures)=(\d+)",
        not_loaded=r"^ERROR: .*unittest\.loader\._FailedTest",
        false_failure=r"^ERROR: .*unittest\.loader\._FailedTest",
        heading=r"^(?:FAIL|ERROR): \S+ \(.*\)",
        reason=r"^(?!Traceback)\S",
    ),
    "jest": Runner(
        summary=r"^Tests: +(?:\d+ \w+, )*\d+ total$",
        passed=r"(\d+) passed",
        failed=r"(\d+) failed",
        skipped=r"(\d+) (?:skipped|todo)",
        no_tests=r"^No tests found, exiting",
        selects=r" (?:-t|--testNamePattern)\b",
        not_loaded=r"^ +● Test suite failed to run",
        heading=r"^ +● (?!Console)",
    ),
    "vitest": Runner(
        summary=r"^ +Tests  (?:no tests|\d+ .*\(\d+\))$",
        passed=r"(\d+) passed",
        failed=r"(\d+) failed",
        skipped=r"(\d+) (?:skipped|todo|expected fail)",
        no_tests=r"^No test files found, exiting",
        selects=r" (?:-t|--testNamePattern)\b",
        not_loaded=r"^ FAIL .* \[ \S+ \]$",
        heading=r"^ FAIL  ",
    ),
    "mocha": Runner(
        summary=r"^  \d+ passing \(\w+\)(?:\n  \d+ (?:pending|failing))*",
        passed=r"(\d+) passing",
        failed=r"(\d+) failing",
        skipped=r"(\d+) pending",
        no_tests=r"^Error: No test files found",
        not_loaded=r"^ Exception during run: ",
        heading=r"^  \d+\) .*(?:\n {5}.*){0,5}?:$",
    ),
    "ava": Runner(
        summary=r"^  ─(?:\n+  \d+ (?:tests? \w+|known failures?|hooks? failed|uncaught exceptions?)\b.*)+",
        passed=r"(\d+) tests? passed",
        failed=r"(\d+) (?:test|hook)s? failed",
        skipped=r"(\d+) (?:tests? skipped|tests? todo|known failure)",
        no_tests=r"^  ✘ Couldn’t find any (?:matching tests|files to test)",
        not_loaded=r"^  ✘ .* exited with a non-zero exit code",
        heading=r"^  ─$(?!\n+  \d+ \w)|^  ✘ \[fail\]|^  Uncaught exception in ",
    ),
    "node:test": Runner(
        summary=r"^[#ℹ] tests \d+(?:\n[#ℹ] [a-z]+ \d+)+",
        passed=r"pass (\d+)",
        failed=r"(?:fail|cancelled) (\d+)",
        skipped=r"(?:skipped|todo) (\d+)",
        selects=r" --test-name-pattern\b",
        false_failure=r"^  exitCode: [1-9]|^test at .*:1:1\n✖ .*\n  'test failed'",
        heading=r"^ *(?:not ok \d+ - |✖ (?!failing tests))",
        reason=r"^(?! *(?:duration_ms|type|location|failureType|error: \|-|#))",
    ),
    "go": Runner(
        summary=r"^=== RUN (?s:.*?)(?:^(?:PASS|FAIL)\b|\Z)",  # only with -v
        passed=r"--- PASS: ",
        failed=r"--- FAIL: ",
        skipped=r"--- SKIP: ",
        no_tests=r"\[no test files\]$|\[no tests to run\]$|^testing: warning: no tests to run",
        uncounted=r"^(?<!no tests to run\nPASS\n)ok  \t(?!.*no tests to run)|^FAIL\t| -(?:bench|fuzz)\b",
        not_loaded=r"^FAIL\t.* \[(?:build|setup) failed\]",
        heading=r"^ *--- FAIL: |^panic: "
        r"|^=== (?:RUN|NAME|CONT) +(\S+)(?=\n    \S)(?=(?:.*\n){1,200}? *--- FAIL: \1 )",
        reason=r"^\s",
    ),
    "cargo": Runner(
        summary=r"^test result: \w+\. \d+ passed;.*",
        passed=r"(\d+) passed",
        failed=r"(\d+) failed",
        skipped=r"(\d+) ignored",
        not_loaded=r"^error: could not compile ",
        heading=r"^---- .* stdout ----$|^error(?:\[E\d+\])?: .*(?=\n +--> )",
    ),
    "maven": Runner(
        summary=r"^(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$",
        total=r"run: (\d+)",
        failed=r"(?:Failures|Errors): (\d+)",
        skipped=r"Skipped: (\d+)",
        no_tests=r"^\[INFO\] --- \S*surefire\S*:test ",
        uncounted=r" -D(?:skipTests|maven\.test\.skip)\b|^\[INFO\]  T E S T S",
        not_loaded=r"^\[ERROR\] COMPILATION ERROR",
        heading=r"^\[ERROR\] (?:COMPILATION ERROR|(?!Tests run).*<<< (?:FAILURE|ERROR)!)",
        reason=r"^(?!\[INFO\])",
    ),
    "gradle": Runner(
        summary=r"^\d+ tests? completed, \d+ failed.*",  # only if one failed
        total=r"(\d+) tests? completed",
        failed=r"(\d+) failed",
        skipped=r"(\d+) skipped",
        no_tests=r"^> Task \S*:test (?:NO-SOURCE|SKIPPED)$|^> No tests found for given includes",
        uncounted=r"^> Task \S*[tT]est(?: UP-TO-DATE| FROM-CACHE)?$",
        not_loaded=r"^Execution failed for task '\S*:compile\w+'",
        heading=r"^\S.* > .* FAILED$",
        reason=r"^ ",
    ),
    "dotnet": Runner(
        summary=r"^\w+! +- Failed: +\d+, Passed: .*|^Total tests: \d+(?:\n +\w+: \d+)+",
        passed=r"Passed: +(\d+)",
        failed=r"Failed: +(\d+)",
        skipped=r"Skipped: +(\d+)",
        no_tests=r"^No test (?:matches the given testcase filter|is available in) ",
        heading=r"^  Failed \S.* \[.*\]$",
    ),
    "rspec": Runner(
        summary=r"^\d+ examples?, \d+ failures?.*",
        total=r"(\d+) example",
        failed=r"(\d+) failure",
        skipped=r"(\d+) pending",
        not_loaded=r"^(?:An error occurred while loading|While loading) ",
        heading=r"^  \d+\) .*(?=\n +(?:Failure/Error|Got \d+ failure))|^An error occurred while loading ",
    ),
    "minitest": Runner(
        summary=r"^\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips",
        total=r"(\d+) (?:runs|tests)",
        failed=r"(\d+) (?:failures|errors)",
        skipped=r"(\d+) skips",
        heading=r"^(?: +\d+\) )?(?:Failure|Error):$",
    ),
}

LOAD_ERRORS = (
    # Python. Node prints its syntax errors in the same way, but those of JSON.parse come at run time.
    r"^(?:# )?(?:Syntax|Indentation|Tab|Import|ModuleNotFound)Error: (?!.*JSON)",
    r"^\S*[Pp]ython[\w.]*: (?:can't open file|No module named) ",
    # Node
    r"^(?:# )?Error(?: \[\w+\])?: Cannot find (?:module|package) ",
    r"^(?:# )?ReferenceError: (?:test|it|describe|require) is not defined",
    r"^npm (?:error|ERR!) Missing script: ",
    # Ruby
    r"\((?:Load|Syntax)Error\)$",
    # Shells and make
    r"^\S+: (?:eval: |-c: )?(?:line )?\d+: (?:eval: )?(?:[Ss]yntax error|unexpected EOF|cannot open \S+: No such)",
    r"^make\S*: \*\*\* (?:No rule to make target|.* Error 127$)",
    # Compilers
    r"^\S+\.(?:c|cc|cpp|h|hpp|java|swift):\d+(?::\d+)?: (?:fatal )?error: ",
    r"^\S+\.go:\d+:\d+: ",
    r"[:-] error (?:TS|CS|FS|BC)\d+: ",
)
"""From an interpreter or a compiler, under any runner or none."""

FAILED_TEST = r"^(?:# )?AssertionError\b|^ *--- FAIL: |^FAILED \S+::"
"""Shows that a test failed on its merits, where there is no summary to say so."""

NOISE = (
    r"^[\s\-=_⎯^~.|]*$",  # blank lines, rules and pointers
    r"^(?:#? +at .*(?:node:|node_modules|<anonymous>\))|\tat (?:org\.junit|java\.base|org\.apache\.maven))",
    r"^ *(?:✔|✓|ok \d+ - |# Subtest: |--- PASS: |test \S+ \.\.\. ok$)",  # tests that passed
    r"^ +\d+(?: ?\||:)(?: |$)",  # the source around a failure
)
"""Lines that an excerpt leaves out first."""


_SHELL_COULD_NOT_RUN = (126, 127)


def read_counts(command: str, output: str) -> Counts | None:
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


_FIRST_REASON_LINES = 7
_LATER_REASON_LINES = 4
_SHORTEST_LINE_BYTES = 100
_LINES_AT_EACH_END = 15_000


def excerpt(output: str, size: int) -> str:
    """At most `size` bytes: the lines that matter most, in their own order."""
    if len(output.encode()) <= size:
        return output
    longest = min(max(size // 4, _SHORTEST_LINE_BYTES), size)
    noise = re.compile("|".join(NOISE))
    lines = output.split("\n")
    del lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    lines = [_without_rules(line) for line in lines if not noise.match(line)]
    shown = [clipped(line, longest) for line in lines]
    chosen: set[int] = set()
    room = size + 1  # the last line has no line end
    for group in _by_importance(lines):
        new = set(group) - chosen
        cost = sum(len(shown[number].encode()) + 1 for number in new)
        if cost <= room:
            chosen |= new
            room -= cost
    for number in reversed(range(len(lines))):  # what room is left goes to the end of the output
        if number not in chosen:
            room -= len(shown[number].encode()) + 1
            if room < 0:
                break
            chosen.add(number)
    return "\n".join(shown[number] for number in sorted(chosen))


def clipped(line: str, size: int) -> str:
    """At most `size` bytes, from both ends."""
    content, room = line.encode(), size - len("…".encode())
    if len(content) <= size:
        return line
    if room <= 0:
        return ""
    start, end = content[: room * 2 // 3], content[room * 2 // 3 - room :]
    return f"{start.decode(errors='ignore')}…{end.decode(errors='ignore')}"


def _without_rules(line: str) -> str:
    return re.sub(r"([-=_⎯!])\1{4,}", r"\1\1\1\1", line).rstrip()


def _by_importance(lines: list[str]) -> Iterator[list[int]]:
    """Groups of line numbers. A group is shown whole or not at all, so no name comes without its reason."""
    text = "\n".join(lines)
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def numbers(pattern: str) -> list[int]:
        return [bisect_right(starts, match.start()) - 1 for match in re.finditer(pattern, text, re.MULTILINE)]

    reasons = {number: runner.reason for runner in RUNNERS.values() for number in numbers(runner.heading)}
    load_errors = sorted(number for error in LOAD_ERRORS for number in numbers(error))
    reasons = reasons or dict.fromkeys(load_errors, "")
    summaries = [number for runner in RUNNERS.values() for number in numbers(runner.summary)]
    failures = [
        [start, *(number for number in range(start + 1, end) if re.match(reasons[start], lines[number]))]
        for start, end in pairwise(sorted({*reasons, *summaries, len(lines)}))
        if start in reasons
    ]
    explained = [failure for failure in failures if len(failure) > 1]
    for first in explained[:1]:
        yield from ([number] for number in first[: 1 + _FIRST_REASON_LINES])
    yield load_errors[:1]
    yield summaries[-1:]
    yield from (failure[: 1 + _LATER_REASON_LINES] for failure in explained)
    yield from (failure for failure in failures if len(failure) == 1)
    for first in explained[:1]:
        yield from ([number] for number in first)
