"""Tells that a check cannot start, without running any of it. In doubt it says nothing."""

import os
import posixpath
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from arc.checks import running

KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "{"})
"""These stand before a pipeline."""
_COMPOUND = KEYWORDS | {"for", "select", "function", "fi", "done", "}"}
_BETWEEN_WORDS = re.compile(r"(?:[ \t]|\\\n|#.*)*")
_OPERATOR = re.compile(r"&&|\|\||\|&?|;|\n|&(?!>)")
_PIECE = re.compile(r"\\.|'[^']*'|\$'(?:\\.|[^'\\])*'|`[^`]*`|\[\[\s.*?\s\]\]|[<>]&|&>|>\||[^'`]", re.DOTALL)
_CLOSERS = {'"': '"', "(": ")", "$(": ")", "${": "}"}


class Word(NamedTuple):
    """As written, with its quotes. A group in parentheses is one word."""

    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Pipeline(NamedTuple):
    commands: list[list[Word]]
    ending: str
    """The operator that follows, such as `&&`; `;` also for the end of a line or of the text."""

    @property
    def start(self) -> int:
        return self.commands[0][0].start

    @property
    def end(self) -> int:
        return self.commands[-1][-1].end

    @property
    def is_whole(self) -> bool:
        """False if it starts or ends a loop or a block, the rest of which is in other pipelines."""
        return _COMPOUND.isdisjoint(word.text for words in self.commands for word in words[:2])


def pipelines(script: str) -> Iterator[Pipeline]:
    """In order, as far as the first here-document, `case` or unclosed quote."""
    commands: list[list[Word]] = [[]]
    for token in _tokens(script + "\n"):
        if token.text in ("|", "|&"):
            commands.append([])
        elif not _OPERATOR.fullmatch(token.text):
            commands[-1].append(token)
        elif all(commands):
            yield Pipeline(commands, token.text.replace("\n", ";"))
            commands = [[]]


def _tokens(script: str) -> Iterator[Word]:
    at = 0
    while (gap := _BETWEEN_WORDS.match(script, at)) and gap.end() < len(script):
        start = gap.end()
        operator = _OPERATOR.match(script, start)
        end = operator.end() if operator else _end_of_word(script, start)
        if end is None or re.match(r"case$|\d*<<(?!<)|[\w-]+<<(?!<)", script[start:end]):
            return
        yield Word(script[start:end], start)
        at = end


def _end_of_word(script: str, at: int) -> int | None:
    awaited: list[str] = []
    while at < len(script):
        character, pair = script[at], script[at : at + 2]
        if not awaited and (character in " \t" or _OPERATOR.match(script, at)):
            return at
        quoted = awaited[-1:] == ['"']
        if awaited and character == awaited[-1]:
            awaited.pop()
            at += 1
        elif pair in _CLOSERS:
            awaited.append(_CLOSERS[pair])
            at += 2
        elif quoted:
            at += 2 if character == "\\" else 1
        elif character in _CLOSERS:
            awaited.append(_CLOSERS[character])
            at += 1
        elif piece := _PIECE.match(script, at):
            at = piece.end()
        else:
            return None
    return None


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


def strict_script(command: str) -> str:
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


Planned = Callable[[str], bool]

_SHELL_SECONDS = 10
# These make no program or script that a later command could need, and leave the shell as it is.
_INERT = {
    "echo",
    "printf",
    "true",
    "test",
    "grep",
    "diff",
    "pytest",
    "ruff",
    "mypy",
    "eslint",
    "jest",
    "vitest",
}
_TAKES_A_SCRIPT = re.compile(r"python[\d.]*|pytest|node|ruby|perl|php|sh|bash|zsh")
_SCRIPT = re.compile(r"[^-].*\.(py|[cm]?[jt]s|rb|pl|php|sh|bash)")
# A plan that changes one of these may install the missing program.
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "requirements-dev.txt", "Gemfile")
# What is in these comes from a build or an install, which no step names.
_MADE = {"build", "dist", "out", "target", "vendor", "node_modules", ".venv", "venv"}


def why_not(command: str, folder: str, planned: Planned) -> str | None:
    """The cause and the fix. `planned` gets a path from `folder`, and says if the plan may create that file."""
    if "\0" in command:
        return "It holds a NUL character. Take it out."
    command = command.replace("\r\n", "\n")
    parsed = _ask_shell(["-n"], folder, script=command)
    if parsed is None:
        return None
    if parsed.returncode != 0:
        complaint = re.sub(r"^.*?\d+: ", "", parsed.stderr.strip().partition("\n")[0])
        return f"The shell cannot read it: {complaint}. Mend the command."
    for words in _certain_commands(command):
        if cause := _why_not_program(words[0], folder, planned) or _why_not_script(words, folder, planned):
            return cause
    return None


def _certain_commands(command: str) -> Iterator[list[str]]:
    """The commands that must run for the check to pass, as far as nothing before them can matter."""
    if "||" in command or "$?" in command:  # it may expect a failure
        return
    for pipeline in pipelines(command):
        commands = [_literal_words(words) for words in pipeline.commands]
        if not pipeline.is_whole or not all(commands) or pipeline.ending == "&":
            return
        yield from commands
        writes = ">" in command[pipeline.start : pipeline.end]
        if writes or any(words[0] not in _INERT for words in commands):
            return


def _literal_words(command: list[Word]) -> list[str]:
    """From the program on, up to the first word that the shell would change."""
    words: list[str] = []
    for word in command:
        if not words and re.match(r"(?!PATH=)\w+=[^$`]*$", word.text):
            continue
        if re.search(r"[$`*?\[{(~!<>=\\]", word.text):
            break
        words += shlex.split(word.text)
    return words


def _why_not_program(program: str, folder: str, planned: Planned) -> str | None:
    if "/" in program:
        path = os.path.join(folder, program)
        if os.path.isfile(path) and not os.access(path, os.X_OK) and not planned(posixpath.normpath(program)):
            return f"{program} is not executable. Run `chmod +x` on it, or name its interpreter."
        return _why_not_file(program, folder, planned)
    found = _ask_shell(["-c", 'command -v -- "$1"', "sh", program], folder)
    if found is None or found.returncode == 0 or any(map(planned, _MANIFESTS)):
        return None
    return f"`{program}` is not on the PATH, in .venv or in node_modules/.bin. Install it, or give its path."


def _why_not_script(words: list[str], folder: str, planned: Planned) -> str | None:
    if len(words) < 2:
        return None
    program, script = posixpath.basename(words[0]), words[1].partition("::")[0]
    if _TAKES_A_SCRIPT.fullmatch(program) and _SCRIPT.fullmatch(script):
        return _why_not_file(script, folder, planned)
    if program in ("source", ".") and not script.startswith("-"):
        return _why_not_file(script, folder, planned)
    return None


def _why_not_file(file: str, folder: str, planned: Planned) -> str | None:
    path = posixpath.normpath(file)
    places = [folder] if "/" in file else [folder, *os.get_exec_path()]  # a shell also looks on the PATH
    if any(os.path.exists(os.path.join(place, path + end)) for place in places for end in ("", ".exe")):
        return None
    if path.startswith("/") and sys.platform == "win32":  # Git Bash has a root of its own
        return None
    if planned(path) or not _MADE.isdisjoint(path.split("/")):
        return None
    return f"{file} does not exist, and no step creates it. Mend the path, or add it to a step's files."


def _ask_shell(
    arguments: list[str], folder: str, script: str = ""
) -> "subprocess.CompletedProcess[str] | None":
    bash = running.find_bash()
    program = [bash, "-O", "extglob"] if bash else ["/bin/sh"]  # a check may turn extglob on
    try:
        done = subprocess.run(
            [*program, *arguments],
            cwd=folder,
            env=running.check_environment(folder),
            input=script.encode(),  # as bytes, so that Windows adds no CR
            capture_output=True,
            timeout=_SHELL_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return subprocess.CompletedProcess(done.args, done.returncode, "", done.stderr.decode(errors="replace"))
