"""What a check's output says: how many tests ran, whether the code loaded at all, and which tests failed and why.

To add a runner, add a row here and its real output to tests/checks/samples/. Each field of a row is a regular
expression, in which `^` and `$` mark a line's start and end.
"""

import hashlib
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
    name: str = NEVER
    """Its group is the name of a test that failed, without what differs from run to run."""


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
        name=r"^(?:FAILED|ERROR) (\S+?(?:\[.*?\])?)(?: - .*)?$",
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
        name=r"^(?:FAIL|ERROR): (\S+ \(.*\).*)",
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
        name=r"^ +● (?!Console)(.+)",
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
        name=r"^ FAIL  (.+)",
    ),
    "mocha": Runner(
        summary=r"^  \d+ passing \(\w+\)(?:\n  \d+ (?:pending|failing))*",
        passed=r"(\d+) passing",
        failed=r"(\d+) failing",
        skipped=r"(\d+) pending",
        no_tests=r"^Error: No test files found",
        not_loaded=r"^ Exception during run: ",
        heading=r"^  \d+\) .*(?:\n {5}.*){0,5}?:$",
        name=r"^  \d+\) (.*(?:\n {5}.*){0,5}?):$",
    ),
    "ava": Runner(
        summary=r"^  ─(?:\n+  \d+ (?:tests? \w+|known failures?|hooks? failed|uncaught exceptions?)\b.*)+",
        passed=r"(\d+) tests? passed",
        failed=r"(\d+) (?:test|hook)s? failed",
        skipped=r"(\d+) (?:tests? skipped|tests? todo|known failure)",
        no_tests=r"^  ✘ Couldn’t find any (?:matching tests|files to test)",
        not_loaded=r"^  ✘ .* exited with a non-zero exit code",
        heading=r"^  ─$(?!\n+  \d+ \w)|^  ✘ \[fail\]|^  Uncaught exception in ",
        name=r"^  ✘ \[fail\]: (.+)",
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
        name=r"^ *(?:not ok \d+ - |✖ (?!failing tests))(.+?)(?: \([\d.]+ms\))?$",
    ),
    "bun": Runner(
        summary=r"^ \d+ pass\n(?: \d+ .*\n)+Ran \d+ tests? across ",
        passed=r"(\d+) pass",
        failed=r"(\d+) fail",
        skipped=r"(\d+) (?:skip|todo)",
        no_tests=r"^error: regex .* matched 0 tests|^The following filters did not match any test files",
        not_loaded=r"^# Unhandled error between tests",
        false_failure=r"^# Unhandled error between tests",
        heading=r"^error: expect\(|^\(fail\) |^# Unhandled error between tests",
        name=r"^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$",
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
        name=r"^(?: *--- FAIL: |FAIL\t(?=\S+ \[))(\S+)",
    ),
    "cargo": Runner(
        summary=r"^test result: \w+\. \d+ passed;.*",
        passed=r"(\d+) passed",
        failed=r"(\d+) failed",
        skipped=r"(\d+) ignored",
        not_loaded=r"^error: could not compile ",
        heading=r"^---- .* stdout ----$|^error(?:\[E\d+\])?: .*(?=\n +--> )",
        name=r"^---- (.+?)(?: \(line \d+\))? stdout ----$",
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
        name=r"^\[ERROR\] (?!Tests run)(\S+).*<<< ",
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
        name=r"^(\S.* > .*) FAILED$",
    ),
    "dotnet": Runner(
        summary=r"^\w+! +- Failed: +\d+, Passed: .*|^Total tests: \d+(?:\n +\w+: \d+)+",
        passed=r"Passed: +(\d+)",
        failed=r"Failed: +(\d+)",
        skipped=r"Skipped: +(\d+)",
        no_tests=r"^No test (?:matches the given testcase filter|is available in) ",
        heading=r"^  Failed \S.* \[.*\]$",
        name=r"^  Failed (\S.*) \[.*\]$",
    ),
    "rspec": Runner(
        summary=r"^\d+ examples?, \d+ failures?.*",
        total=r"(\d+) example",
        failed=r"(\d+) failure",
        skipped=r"(\d+) pending",
        not_loaded=r"^(?:An error occurred while loading|While loading) ",
        heading=r"^  \d+\) .*(?=\n +(?:Failure/Error|Got \d+ failure))|^An error occurred while loading ",
        name=r"^rspec \S+ # (.+)",
    ),
    "minitest": Runner(
        summary=r"^\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips",
        total=r"(\d+) (?:runs|tests)",
        failed=r"(\d+) (?:failures|errors)",
        skipped=r"(\d+) skips",
        heading=r"^(?: +\d+\) )?(?:Failure|Error):$",
        name=r"^(?: +\d+\) )?(?:Failure|Error):\n(.+?)(?: \[.*\])?:$",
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

FAILED_TEST = r"^ *--- FAIL: |^FAILED \S+::"
"""Shows that a test failed, where there is no summary to say so."""

ASSERTED = r"Assertion(?:Failed)?Error|^E +(?:assert|Failed:) |expect\(received\)|^ *[Ee]xpected:"
CRASHED = (
    r"^[E#]? *(?:NameError|UnboundLocalError|ReferenceError|AttributeError: module|TypeError: \S+ is not a function)"
    r"|^ +name: 'ReferenceError'|\(NameError\)$"
)
"""A name that does not exist fails any test that reaches it, even one that asserts nothing."""

RETRIED = (
    r"^(?:=+ )?\d+ passed.*, (\d+) (?:rerun|retried)\b.* in [\d.]+s",  # pytest's plugins
    r"^ +✓ .* \(retry x\d+\)",  # Vitest
    r"^\(pass\) .* \(attempt \d+\)",  # Bun
    r"^  (\d+) flaky$",  # Playwright
    r"Skipped: \d+, Flakes: (\d+)$",  # Maven
)

PREFIX = re.compile(r"[\w@./-]+(?: [\w:.-]+|(?::[a-z][\w.-]*)+):(?: |$)|\[[\w@./:-]+\]:?(?: |$)")
"""What a workspace's tool may put before each line of one package: `web test: `, `web:test: ` or `[web] `."""

NOISE = (
    r"^[\s\-=_⎯^~.|]*$",  # blank lines, rules and pointers
    r"^(?:#? +at .*(?:node:|node_modules|<anonymous>\))|\tat (?:org\.junit|java\.base|org\.apache\.maven))",
    r"^ *(?:✔|✓|\(pass\) |ok \d+ - |# Subtest: |--- PASS: |test \S+ \.\.\. ok$)",  # tests that passed
    r"^ +\d+(?: ?\||:)(?: |$)|^\d+ \| ",  # the source around a failure
)
"""Lines that an excerpt leaves out first."""

_SHELL_COULD_NOT_RUN = (126, 127)
_MOST_NAMES = 200
_FIRST_REASON_LINES = 7
_LATER_REASON_LINES = 4
_SHORTEST_LINE_BYTES = 100
_LINES_AT_EACH_END = 15_000


def by_package(output: str) -> str:
    """The lines of each package together and without their prefix, where a runner's summary is behind one."""
    lines = [(match[0].strip() if (match := PREFIX.match(line)) else "", line) for line in output.split("\n")]
    behind: dict[str, list[str]] = {}
    for prefix, line in lines:
        if prefix:
            behind.setdefault(prefix, []).append(line[len(prefix) + 1 :])
    texts = {prefix: "\n".join(own) for prefix, own in behind.items()}
    # Maven's `[INFO]` is no package, and its summary can be read as it is.
    packages = {
        prefix: f"{prefix}\n{text}"
        for prefix, text in texts.items()
        if not prefix.isupper() and _runners_in(text)
    }
    return "\n".join([*(line for prefix, line in lines if prefix not in packages), *packages.values()])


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
        if _has(rf"{FAILED_TEST}|^(?:# )?AssertionError\b", output):
            return False
    elif counted["failed"] > sum(_sum(runner.false_failure, output) for runner in RUNNERS.values()):
        return False
    elif not any(counted.values()):
        return True
    signs = [*LOAD_ERRORS, *(runner.not_loaded for runner in RUNNERS.values())]
    return exit_code in _SHELL_COULD_NOT_RUN or any(_has(sign, output) for sign in signs)


def reports_failure(output: str, counted: Counts | None) -> bool:
    """Whatever the exit code says."""
    if counted is None:
        return _has(rf"{FAILED_TEST}|^FAIL\t", output)
    return counted["failed"] > 0 or any(_has(runner.not_loaded, output) for runner in _runners_in(output))


def failed_tests(output: str, counted: Counts | None) -> list[str]:
    """A digest of each one's name. Empty unless all are known, since a part would pass for the whole."""
    runners = [*_runners_in(output), RUNNERS["go"]]  # it names them with no summary too
    names = {name for runner in runners for name in re.findall(runner.name, output, re.MULTILINE)}
    if not (counted["failed"] if counted else 0) <= len(names) <= _MOST_NAMES:
        return []
    return sorted(hashlib.sha256(name.encode()).hexdigest()[:12] for name in names)


def only_crashed(output: str) -> bool:
    return _has(CRASHED, output) and not _has(ASSERTED, output)


def retries(output: str) -> int:
    return sum(_sum(pattern, output) for pattern in RETRIED)


def _runners_in(output: str) -> list[Runner]:
    return [runner for runner in RUNNERS.values() if _has(runner.summary, output)]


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
