"""The script for a check: any failure in it fails the check, unless the check itself expects that failure.

`-e` and pipefail alone would fail `tool --bad 2>&1 | grep -q usage`, `tool; test $? = 2` and `ls | head -1`,
and would pass `! grep TODO a.py` on any line but the last.
"""

import re
from itertools import pairwise

from arc.checks.syntax import KEYWORDS, Pipeline, Word, pipelines

_PRELUDE = (
    "set -e -o pipefail; "
    # A writer fails when its reader leaves early, so `head` reads on. The limit is for a writer that never ends.
    'head() { command head "$@" || return; '
    'if [ ! -e "${!#}" ]; then command head -c 50000000 >/dev/null; fi; }; '
    'yes() { command yes "$@" 2>/dev/null || true; }; '
)
_GREPS = {"grep", "egrep", "fgrep", "rg"}
_QUIET = re.compile(r"-[a-zA-Z]*q[a-zA-Z]*|--quiet|--silent|1?>\s*/dev/null")
_LEAVES_EARLY = re.compile(r"-[a-zA-Z]*m\d*|--max-count.*")
_RUNS_TESTS = re.compile(r"(.*/)?(pytest|unittest|jest|vitest|mocha|ava|rspec)|(--)?test")
_NEVER_ENDS = re.compile(r"<?/dev/(zero|u?random)")
_GROUP = re.compile(r'(?:\w+="?\$)?\((?!\()(.*)\)"?', re.DOTALL)  # `(…)` or `name=$(…)`
_READS_STATUS = re.compile(r"\$\?|PIPESTATUS")

Insertion = tuple[int, str]


def script(command: str) -> str:
    """For bash. It is the command with a few insertions, on the same lines."""
    return _PRELUDE + _adapted(command)


def _adapted(command: str) -> str:
    in_order = sorted(_insertions(command), key=lambda insertion: insertion[0])
    for at, text in reversed(in_order):
        command = command[:at] + text + command[at:]
    return command


def _insertions(command: str) -> list[Insertion]:
    found = list(pipelines(command))
    insertions = [insertion for pipeline in found for insertion in _within(_without_keywords(pipeline))]
    for pipeline, following in pairwise(found):
        only_prints = len(following.commands) == 1 and following.commands[0][0].text in ("echo", "printf")
        reads_status = _READS_STATUS.search(command, following.start, following.end)
        if pipeline.ending == ";" and reads_status and not only_prints and _can_be_continued(pipeline):
            insertions.append((pipeline.end, " && true"))  # exempt from -e, and with the same status
    return insertions


def _can_be_continued(pipeline: Pipeline) -> bool:
    """Not the heading of a loop, a block or a function."""
    words = [word.text for word in pipeline.commands[-1]]
    if words[-1] in KEYWORDS or words[-1].endswith("()"):
        return False
    return {"for", "select", "function"}.isdisjoint(words)


def _without_keywords(pipeline: Pipeline) -> Pipeline:
    first, *rest = pipeline.commands
    while len(first) > 1 and first[0].text in KEYWORDS:
        first = first[1:]
    return Pipeline([first, *rest], pipeline.ending)


def _within(pipeline: Pipeline) -> list[Insertion]:
    insertions = [insertion for words in pipeline.commands for insertion in _within_group(words[0])]
    if not pipeline.is_whole:
        return insertions
    first, last = pipeline.commands[0], pipeline.commands[-1]
    ends_in_grep = len(pipeline.commands) > 1 and last[0].text in _GREPS
    if first[0].text == "!":
        # -e overlooks a negation, but not a subshell.
        opening = "( set +o pipefail; " if ends_in_grep else "( "
        return [(pipeline.start, opening), *insertions, (pipeline.end, " )")]
    last_decides = [(pipeline.start, "( set +o pipefail; "), *insertions, (pipeline.end, " )")]
    if len(pipeline.commands) > 1 and any(_NEVER_ENDS.fullmatch(word.text) for word in first):
        return last_decides
    if not ends_in_grep:
        return insertions
    # Tests must pass too: "1 failed, 3 passed" does not satisfy `pytest | grep -q passed`.
    if _has_option(last, _QUIET) and not any(_RUNS_TESTS.fullmatch(word.text) for word in first):
        return last_decides
    if _has_option(last, _QUIET) or _has_option(last, _LEAVES_EARLY):
        return [*insertions, (last[0].start, "{ "), (pipeline.end, " && cat >/dev/null; }")]
    return insertions


def _within_group(word: Word) -> list[Insertion]:
    group = _GROUP.fullmatch(word.text)
    if group is None:
        return []
    start = word.start + group.start(1)
    # The space keeps an inserted `(` from making `((`, which starts arithmetic.
    return [(start, " "), *((start + at, text) for at, text in _insertions(group[1]))]


def _has_option(grep: list[Word], option: re.Pattern[str]) -> bool:
    texts = [word.text for word in grep]
    return any(option.fullmatch(text) for text in [*texts, " ".join(texts[-2:])])
