"""Would a shell command run a verb that is only a person's? Text that mentions one is left alone.

This stops a hurried agent early, with a clear message. The verbs themselves refuse an agent too.
"""

import re
from collections.abc import Iterator

from arc.checks.shell import Command, commands_in
from arc.clients import CLIENTS

VERBS = ("approve", "reject", "drop", "pause", "review", "hook")

_VERB = "|".join(VERBS)
_ARC = re.compile(
    r"(?i)(?:.*[/\\]|\$\{?|-m|(?:\$\(|`).*\s)?"  # a folder, `$ARC`, `python -marc` or `$(which arc)`
    r"arc(?:-workflow|\.exe|\.cmd)*"
    r"(?:[@=]\S+|[)}`])?"  # a version, or the end of the substitution
)
_TYPED = re.compile(rf"(?im)^\s*[/$]arc:({_VERB})\b")
_MENTION = re.compile(rf"(?i)\barc(?:-workflow|\.exe)?\W{{1,12}}({_VERB})\b")
_STARTS_A_PROCESS = re.compile(r"(?i)subprocess|system\b|spawn|\bexec|popen|child_process|pexpect")
_ASSIGNMENT = re.compile(r"(?s)([A-Za-z_]\w*)=(.*)")
_BEFORE_CODE = re.compile(r"-[a-z]*c|-S|--(?:command|call|run|exec|split-string)")
_MOST_NESTING = 8


def _words(text: str) -> set[str]:
    return set(text.split())


_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do", "export", "time"}
# These never run their arguments.
_TAKES_TEXT = _words("""
    echo printf cat tee ls cd cp mv rm mkdir touch test [ [[ for grep egrep fgrep rg ag sed awk jq head
    tail wc diff which man git gh glab jj curl pytest ruff mypy write-host write-output select-string
""")
_GIT_THAT_RUNS = {"rebase", "bisect", "submodule"}
# These run each argument as a command line.
_RUNS_ARGUMENTS = _words("""
    eval trap alias watch parallel ssh tmux screen zellij hyperfine concurrently cmd powershell pwsh iex
    invoke-expression start-process wsl
""")
# These run what they read.
_RUNS_INPUT = (
    _words("""
    sh bash zsh dash ksh fish source . script su expect at
""")
    | _RUNS_ARGUMENTS
)
_LANGUAGES = {"python", "py", "node", "deno", "bun", "ruby", "perl"}


def persons_verb_in(text: str, depth: int = 0) -> str | None:
    """The verb, if this command line could run one that only a person or a client may."""
    lowered = text.lower()
    if "arc" not in lowered or not any(verb in lowered for verb in VERBS):
        return None
    if depth > _MOST_NESTING:
        return _found(_MENTION, text)

    variables: dict[str, str] = {}
    scripts: dict[str, list[str]] = {}
    for command in _with_inner(commands_in(text)):
        words = _without_prefix(command.words, variables)
        if not words:
            continue
        fed = _fed_to(command, words, scripts)
        if verb := _run_directly(words, fed) or _run_from_a_program(words, fed):
            return verb
        for code in _code_in(command, words, fed, scripts):
            if verb := persons_verb_in(code, depth + 1):
                return verb
        for target in command.redirects + (words[1:] if words[0] == "tee" else []):
            scripts[_name(target)] = _text_of(command)
    return None


def _with_inner(commands: list[Command]) -> Iterator[Command]:
    for command in commands:
        yield from _with_inner(command.inner)
        yield command


def _without_prefix(words: list[str], variables: dict[str, str]) -> list[str]:
    """From the program on, with the variables that this command line sets filled in."""
    for start, word in enumerate(words):
        if assignment := _ASSIGNMENT.fullmatch(word):
            variables[assignment[1]] = assignment[2]
        elif word not in _KEYWORDS:
            rest = [variables.get(w.strip("${}"), w) if w[:1] == "$" else w for w in words[start:]]
            return rest[0].split() + rest[1:] if rest[0] != word else rest
    return []


def _run_directly(words: list[str], fed: list[str]) -> str | None:
    """Any program that Arc does not know may be a wrapper, as `env`, `sudo` and `uv run` are."""
    if _takes_text(words):
        return None
    names = {_name(word) for word in words}
    if "xargs" in names:
        words = words + " ".join(fed).split()
    for at, word in enumerate(words):
        if "arc" in word.lower() and len(word) < 4096 and _ARC.fullmatch(word):
            verb = _first_argument(words[at + 1 : at + 20])
            if verb in VERBS and words[-2:] != [verb, "--help"]:
                return verb
            if at == 0:
                return None  # the rest is a title or a search

    if words[0].startswith(("/arc:", "$arc:")) or not names.isdisjoint(CLIENTS):
        return _found(_TYPED, "\n".join(text.removeprefix("--prompt=") for text in words + fed))
    return None


def _run_from_a_program(words: list[str], fed: list[str]) -> str | None:
    """Arc does not parse Python or JavaScript: a mention counts if the program also starts a process."""
    if _takes_text(words) or _LANGUAGES.isdisjoint(map(_name, words)):
        return None
    program = "\n".join(words[1:] + fed)
    return _found(_MENTION, program) if _STARTS_A_PROCESS.search(program) else None


def _code_in(command: Command, words: list[str], fed: list[str], scripts: dict[str, list[str]]) -> list[str]:
    """The texts that this command hands to a shell."""
    if _takes_text(words):
        return []
    code = list(scripts.get(_name(words[0]), [])) if "/" in words[0] else []
    printed = [text for inner in command.inner for text in _text_of(inner)]
    if words[0].startswith(("$(", "`")):
        code += printed
    for at, word in enumerate(words):
        name = _name(word)
        if _takes_text(words[at : at + 8]) or (at == 0 and _ARC.fullmatch(word[:4096])):
            break
        if name in _RUNS_INPUT and (name not in (".", "at") or at == 0):
            code += fed + printed + [text for file in words[at:] for text in scripts.get(_name(file), [])]
        if name in _RUNS_ARGUMENTS or (words[0] == "git" and word in _GIT_THAT_RUNS):
            return code + [text.removeprefix("--exec=") for text in words[at + 1 :]]
        option, _, value = word.partition("=")
        if _BEFORE_CODE.fullmatch(option):
            arguments = [value, *words[at + 1 : at + 5]]
            code += [text for text in arguments if text and not text.startswith("-")][:1]
    return code


def _fed_to(command: Command, words: list[str], scripts: dict[str, list[str]]) -> list[str]:
    """All the text that may reach its standard input."""
    fed = command.given + [text for file in command.redirects for text in scripts.get(_name(file), [])]
    if command.piped_from and not _takes_text(words):
        fed += _text_of(command.piped_from)
    return fed


def _text_of(command: Command | None) -> list[str]:
    """What a pipeline that ends in this command may print."""
    texts: list[str] = []
    while command:
        arguments = [word.replace("\\n", "\n") for word in command.words[1:]]
        texts += [*command.given, " ".join(arguments), *arguments, *command.words[:1]]
        command = command.piped_from
    return texts


def _takes_text(words: list[str]) -> bool:
    name = _name(words[0])
    return name in _TAKES_TEXT and not (name == "git" and _first_argument(words[1:]) in _GIT_THAT_RUNS)


def _first_argument(words: list[str]) -> str | None:
    for before, word in zip(["", *words], words, strict=False):
        if not word.startswith("-") and before not in ("-C", "--task"):
            return word.lower().partition(",")[0]  # PowerShell lists arguments with commas
    return None


def _name(word: str) -> str:
    name = word.lower().replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")
    return "python" if name.startswith("python") else name


def _found(pattern: re.Pattern[str], text: str) -> str | None:
    match = pattern.search(text)
    return match[1].lower() if match else None
