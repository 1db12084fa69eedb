"""Would a shell command run a verb that is only a person's? Text that mentions one is left alone.

This stops a hurried agent early, with a clear message. It follows no variable and opens no script, since the verbs
themselves refuse an agent too.
"""

import re
from itertools import dropwhile

from arc.checks.shell import Command, commands_in, flattened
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
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_BEFORE_CODE = re.compile(r"-[a-z]*c|-S|--(?:command|call|run|exec|split-string)")
_MOST_NESTING = 8

# These never run their arguments.
_TAKES_TEXT = re.compile(
    r"echo|printf|cat|tee|ls|cd|cp|mv|rm|mkdir|touch|test|\[|[ef]?grep|rg|ag|sed|awk|jq|head|tail|wc|diff|which|man"
    r"|gh|glab|jj|curl|pytest|ruff|mypy|write-host|write-output|select-string"
)
_GIT_THAT_RUNS = {"rebase", "bisect", "submodule"}
# These run each argument as a command line.
_RUNS_ARGUMENTS = re.compile(
    r"eval|trap|alias|watch|parallel|ssh|tmux|screen|zellij|hyperfine|concurrently|cmd|powershell|pwsh|iex"
    r"|invoke-expression|start-process|wsl"
)
# These run what they read.
_RUNS_INPUT = re.compile(rf"(?:ba|z|da|k|fi)?sh|source|script|su|expect|{_RUNS_ARGUMENTS.pattern}")
_LANGUAGES = {"python", "py", "node", "deno", "bun", "ruby", "perl"}


def persons_verb_in(text: str, depth: int = 0) -> str | None:
    """The verb, if this command line could run one that only a person or a client may."""
    lowered = text.lower()
    if "arc" not in lowered or not any(verb in lowered for verb in VERBS):
        return None
    if depth > _MOST_NESTING:
        return _found(_MENTION, text)

    for command in flattened(commands_in(text)):
        words = list(dropwhile(_ASSIGNMENT.match, command.words))
        if not words or _takes_text(words):
            continue
        fed = command.given + _text_of(command.piped_from)
        if verb := _run_directly(words, fed) or _run_from_a_program(words, fed):
            return verb
        for code in _code_in(command, words, fed):
            if verb := persons_verb_in(code, depth + 1):
                return verb
    return None


def _run_directly(words: list[str], fed: list[str]) -> str | None:
    """Any program that Arc does not know may be a wrapper, as `env`, `sudo` and `uv run` are."""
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
    if _LANGUAGES.isdisjoint(map(_name, words)):
        return None
    program = "\n".join(words[1:] + fed)
    return _found(_MENTION, program) if _STARTS_A_PROCESS.search(program) else None


def _code_in(command: Command, words: list[str], fed: list[str]) -> list[str]:
    """The texts that this command hands to a shell."""
    printed = [text for inner in command.inner for text in _text_of(inner)]
    code = list(printed) if words[0].startswith(("$(", "`")) else []
    for at, word in enumerate(words):
        name = _name(word)
        if _takes_text(words[at : at + 8]) or (at == 0 and _ARC.fullmatch(word[:4096])):
            break
        if _RUNS_INPUT.fullmatch(name):
            code += fed + printed
        if _RUNS_ARGUMENTS.fullmatch(name) or (words[0] == "git" and word in _GIT_THAT_RUNS):
            return code + [text.removeprefix("--exec=") for text in words[at + 1 :]]
        option, _, value = word.partition("=")
        if _BEFORE_CODE.fullmatch(option):
            arguments = [value, *words[at + 1 : at + 5]]
            code += [text for text in arguments if text and not text.startswith("-")][:1]
    return code


def _text_of(command: Command | None) -> list[str]:
    """What a pipeline that ends in this command may print."""
    texts: list[str] = []
    while command:
        arguments = [word.replace("\\n", "\n") for word in command.words[1:]]
        texts += [*command.given, " ".join(arguments), *arguments, *command.words[:1]]
        texts += [text for part in command.body for text in _text_of(part)]
        command = command.piped_from
    return texts


def _takes_text(words: list[str]) -> bool:
    name = _name(words[0])
    if name == "git":
        return _first_argument(words[1:]) not in _GIT_THAT_RUNS
    return _TAKES_TEXT.fullmatch(name) is not None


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
