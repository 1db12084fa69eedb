"""Tells that a check cannot start, without running any of it. In doubt it says nothing."""

import os
import posixpath
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator

from arc.checks import shell
from arc.checks.syntax import Word, pipelines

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
    bash = shell.find_bash()
    program = [bash, "-O", "extglob"] if bash else ["/bin/sh"]  # a check may turn extglob on
    try:
        done = subprocess.run(
            [*program, *arguments],
            cwd=folder,
            env=shell.environment(folder),
            input=script.encode(),  # as bytes, so that Windows adds no CR
            capture_output=True,
            timeout=_SHELL_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return subprocess.CompletedProcess(done.args, done.returncode, "", done.stderr.decode(errors="replace"))
