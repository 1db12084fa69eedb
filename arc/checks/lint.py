"""Reads a check without running it: would its shell misjudge it, and can it start? In doubt it says nothing."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from arc.checks.shell import Command, commands_in, flattened

_OVERLOOKED = (
    "Bash goes on after a failure behind `!` or before `&&`, unless the check ends there. "
    "(Write a mere condition with `if`.)"
)
_INVERTED = "If the first command of this pipe fails, bash takes that for `grep` finding nothing."
_SWALLOWED = "Bash overlooks a failure inside this `$(…)`."
_CUT_OFF = (
    "The reader of this pipe may leave early, which fails the writer. "
    "(If the writer is meant to fail, write `(writer || true) | reader`.)"
)
_STOPPED = "Bash stops at a failure, before `$?` is read."
_PASSES_WRONGLY = (_OVERLOOKED, _INVERTED, _SWALLOWED)

_GREPS = ("grep", "egrep", "fgrep", "rg")
_PRINTS = ("echo", "printf")
_LEAVES = ("exit", "return", "break", "continue")
_QUIET = re.compile(
    r" (?:-q|--quiet|--silent)(?= )|(?<= -)q(?=[a-zA-Z]+ )|(?:(?<= -[a-zA-Z])|(?<= -[a-zA-Z]{2}))q"
)
_STOPS_EARLY = re.compile(r"-[a-zA-Z]*(?:q[a-zA-Z]*|m\d*)|--quiet|--silent|--max-count.*")
_ENDLESS = re.compile(r"yes\b|cat [^|]*/dev/(?:zero|u?random)|tr [^|]*/dev/u?random")
_MAY_FAIL = re.compile(r"\|\| *(?:true|:)\W*$")
_READS_STATUS = re.compile(r"(?:if +)?(?:test |\[|\(\(|case |\w+=)[^;\n]*\$\?")
_WANTS_SUCCESS = re.compile(r'(?:test|\[+) "?\$\?"? (?:-eq|==?) 0')
# Where nothing but the failure could tell: the output is only shown, or must be empty.
_UNHEEDED = re.compile(r'(?:(?:test|\[\[?) -z|echo) ("?\$\((?!\().*\)"?)(?: \]\]?)?', re.DOTALL)
_MOST_CORRECTIONS = 50

_TAKES_A_SCRIPT = re.compile(r"python[\d.]*|pytest|node|ruby|perl|php|sh|bash|zsh")
_SCRIPT = re.compile(r"[\w./ -]+\.(?:py|[cm]?[jt]s|rb|pl|php|sh)")
# A plan that changes one of these may install the missing program.
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "requirements-dev.txt", "Gemfile")
# What is in these comes from a build or an install, which no step names.
_MADE = {"build", "dist", "out", "target", "vendor", "node_modules", ".venv", "venv"}


class _Flaw(NamedTuple):
    cause: str
    start: int
    end: int
    correction: str


def misjudged(command: str, root: str | None = None) -> str | None:
    """The cause and the corrected check, if `bash -e -o pipefail` may judge it wrongly or it names `root`."""
    text, causes = command.replace("\r\n", "\n").strip(), []
    if root and (path := _spellings(root)).search(text):
        cause = "It names this checkout's own path, so in another clone it would still test this one."
        if len(re.findall(r"\bcd\b", text)) > bool(re.match(f"cd [\"']?(?:{path.pattern})[\"']? ", text)):
            return f"{cause} A check starts in the project's root: give its paths from there."
        text, causes = path.sub(".", text), [cause]
    for _ in range(_MOST_CORRECTIONS):
        if (flaw := next(_flaws(text, commands_in(text)), None)) is None:
            break
        text = text[: flaw.start] + flaw.correction + text[flaw.end :]
        causes.append(flaw.cause)
    return f"{' '.join(dict.fromkeys(causes))} Write:\n{text}" if causes else None


def may_pass_wrongly(command: str) -> bool:
    text = command.replace("\r\n", "\n")
    return any(flaw.cause in _PASSES_WRONGLY for flaw in _flaws(text, commands_in(text)))


def why_not(command: str, folder: str, planned: Callable[[str], bool]) -> str | None:
    """The cause and the fix, if it cannot start. `planned` says if the plan may create a file."""
    from arc.checks.running import ask_shell

    if "\0" in command:
        return "It holds a NUL character. Take it out."
    if complaint := ask_shell(["-n"], folder, command.replace("\r\n", "\n")):
        complaint = re.sub(r"^.*?\d+: ", "", complaint.partition("\n")[0])
        return f"The shell cannot read it: {complaint}. Mend the command."
    # Only the first command is certain: it may make what the others need.
    first = next(iter(commands_in(command)), Command())
    if (
        not first.words
        or first.keywords
        or first.opener
        or first.inner
        or re.search(r"\|\||\$\?|\(\)", command)
    ):
        return None
    program, script = first.words[0], "".join(first.words[1:2]).partition("::")[0]
    if not re.fullmatch(r"[\w.][\w./ -]*", program):
        return None
    if "/" in program:
        return _why_not_file(program, folder, planned)
    if ask_shell(["-c", 'type -- "$0"', program], folder) and not any(map(planned, _MANIFESTS)):
        return (
            f"`{program}` is not on the PATH, in .venv or in node_modules/.bin. Install it, or give its path."
        )
    if _TAKES_A_SCRIPT.fullmatch(program) and _SCRIPT.fullmatch(script) and script[0] not in "-/":
        return _why_not_file(script, folder, planned)
    return None


def _why_not_file(file: str, folder: str, planned: Callable[[str], bool]) -> str | None:
    path = posixpath.normpath(file)
    exists = any(os.path.exists(os.path.join(folder, path + end)) for end in ("", ".exe"))
    if exists or planned(path) or not _MADE.isdisjoint(path.split("/")):
        return None
    return f"{file} does not exist, and no step creates it. Mend the path, or add it to a step's files."


def _spellings(root: str) -> re.Pattern[str]:
    spellings, home = [root, root.replace("\\", "/")], os.path.expanduser("~")
    if root.startswith(home + os.sep):
        spellings += [name + root.removeprefix(home) for name in ("~", "$HOME", "${HOME}")]
    return re.compile(rf"(?<![\w./}})])(?:{'|'.join(map(re.escape, spellings))})(?![\w.-])")


def _flaws(
    text: str, commands: list[Command], opener: str = "", *, last_counts: bool = True, stops: bool = True
) -> Iterator[_Flaw]:
    """Of a script or a compound command. `last_counts`: its last status is heeded. `stops`: -e works in it."""
    statements = _split(commands, ("|", "&&", "||"))
    is_condition = opener in ("if", "while", "until")
    for statement, (following, *_) in pairwise([*statements, [Command()]]):
        first, last, pipelines = statement[0], statement[-1], _split(statement, ("|",))
        if said := {"then", "elif", "else", "do"}.intersection(first.keywords):
            is_condition = "elif" in said
        after = text[following.start : following.end]
        is_read = bool(_READS_STATUS.match(after))
        is_last = not after or last.ending == ";;" or not {"else", "elif"}.isdisjoint(following.keywords)
        is_heeded = is_condition or is_read or (is_last and last_counts) or last.ending == ")"
        joint = pipelines[-2][-1].ending if len(pipelines) > 1 else ""
        escapes_e = "!" in pipelines[-1][0].keywords or (joint == "&&" and not _leaves(last))
        is_heading = opener in ("for", "case") and first is commands[0]
        can_fail = not (
            is_heading or "$?" in after or joint or last.body or _program(first) in (*_PRINTS, *_LEAVES)
        )

        if "set +e" not in text and last.ending != "&":
            if not is_heeded and (escapes_e or (can_fail and not stops)):
                yield _Flaw(_OVERLOOKED, last.end, last.end, " || exit 1")
            if is_read and stops and not (escapes_e or joint or is_condition or _WANTS_SUCCESS.match(after)):
                yield _Flaw(_STOPPED, last.end, last.end, " && true")

        for pipeline, (then, *_) in pairwise([*pipelines, [Command()]]):
            ending, is_negated = pipeline[-1].ending, "!" in pipeline[0].keywords
            if _program(then) in ("true", ":") and (ending == "||" or is_read):
                continue  # its failure is expected
            is_tested = (is_condition and opener == "if") or (ending == "&&" and _leaves(then))
            yield from _of_pipe(text, pipeline, is_inverted=is_negated != is_tested)
            if not (is_negated or is_condition):
                yield from _of_substitution(text, pipeline)
            for command in pipeline:
                if command.opener != "[[" and not text.startswith("((", command.start):
                    # A subshell, a function and a part of a pipe each fail as a whole, with their last status.
                    is_whole = command.opener == "(" or bool(command.words) or len(statement) > 1
                    counts = (is_heeded or is_whole) and command.opener not in ("for", "while", "until")
                    is_chained = ending == "&&" or _leaves(then)
                    body, stops_in_body = command.body, stops and not is_chained
                    yield from _flaws(text, body, command.opener, last_counts=counts, stops=stops_in_body)


def _of_pipe(text: str, pipeline: list[Command], *, is_inverted: bool) -> Iterator[_Flaw]:
    start = pipeline[0].start
    if "set +o pipefail" in text:
        return
    for before, reader in pairwise(pipeline):
        writers, reading = text[start : before.end], text[reader.start : reader.end]
        if (before is pipeline[0] and _program(before) in _PRINTS) or _MAY_FAIL.search(writers):
            continue
        is_grep, excused = _program(reader) in _GREPS, f"{{ {writers} || true; }}"
        options = takewhile(lambda word: word not in ("--", "-e"), reader.words)
        leaves_early = _program(reader) == "head" or (is_grep and any(map(_STOPS_EARLY.fullmatch, options)))
        if is_inverted and is_grep and reader is pipeline[-1]:
            yield _Flaw(_INVERTED, start, before.end, excused)
        elif _ENDLESS.match(writers) and (leaves_early or reader is pipeline[-1]):
            yield _Flaw(_CUT_OFF, start, before.end, excused)
            return
        elif leaves_early:
            loud = _QUIET.sub("", reading, count=1) if is_grep else reading
            reads_on = loud if loud != reading else f"{{ {reading} && cat >/dev/null; }}"
            yield _Flaw(_CUT_OFF, reader.start, reader.end, reads_on)


def _of_substitution(text: str, pipeline: list[Command]) -> Iterator[_Flaw]:
    command = pipeline[0]
    if len(command.words) == 1 and re.match(r"\w+=\$\(", command.words[0]):  # -e does not work inside
        yield from _flaws(text, command.inner, stops=False)
    whole = text[command.start : command.end]
    match = _UNHEEDED.fullmatch(whole)
    simple = command.body[0] if command.opener == "[[" and command.body else command
    if not match or len(pipeline) > 1 or match[1] not in (f'"{word}"' for word in simple.words):
        return
    # A search fails when it finds nothing, and git's listings do not fail.
    if {*_GREPS, "pgrep", "ls", "find", "git", "date", "pwd"}.isdisjoint(
        map(_program, flattened(simple.inner))
    ):
        rest = whole.replace(match[1], '"$output"')
        yield _Flaw(_SWALLOWED, command.start, command.end, f"output={match[1]} && {rest}")


def _split(commands: list[Command], joints: tuple[str, ...]) -> list[list[Command]]:
    """Into runs of commands that these operators join."""
    runs: list[list[Command]] = []
    for command in commands:
        if runs and runs[-1][-1].ending in joints:
            runs[-1].append(command)
        else:
            runs.append([command])
    return runs


def _leaves(command: Command) -> bool:
    """As `exit 1` does, or `{ echo why; exit 1; }`."""
    last = command.body[-1] if command.opener in ("{", "(") and command.body else command
    return _program(last) in (*_LEAVES, "false")


def _program(command: Command) -> str:
    return command.words[0] if command.words else ""
