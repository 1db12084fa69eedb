"""Paths and patterns. Each function raises ValueError, with the fix, for what it cannot take."""

import json
import re
import unicodedata

from arc.rules import limits
from arc.rules.scope import is_reserved

_LONGEST = 4096  # no system has a longer path
_MOST_CHOICES = 100
# Two braces belong to a template's own name, and other brackets to a route: {{name}}/[id]/page.tsx.
_CHOICES = re.compile(r"(?<!\{)\{([^{}]*,[^{}]*)\}|@\(([^()/]*)\)|(?<=\*\.)\[([a-z]+)\]")
_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}")
_PLACEHOLDER = re.compile(
    r"(\?|\[(0-9|a-z|A-Z)+\]|<[\w -]+>|\b\d*(XX+|NNN+)(?=[_-])|^(?i:tbd)$)+\*?|(?P<deep>(?<![^/])(\.{3}|…)(?![^/]))"
)
_NOT_A_NAME = re.compile(
    r"""\.[a-z]\w*[\s,;:#(（]      # more after an extension
    | [/*,;:]\s                    # or after a folder, a label or an item of a list
    | \s(?!.*(/|\.\w+$))           # a space in a last part that has no extension
    | [`<>|\n] | ^[-!'"] | \\[])]  # markup""",
    re.VERBOSE,
)


def read_paths(written: str) -> list[str]:
    """The patterns that one entry of a plan stands for. `a -> b` is a move, and names both."""
    if len(written) > _LONGEST:
        raise ValueError(f"A path is longer than {_LONGEST} characters. Give each its own entry.")
    names = [name for side in written.split("->") for name in _spelled_out(side.strip())]
    for name in names:
        _require_name(name)
    return list(dict.fromkeys(map(clean_pattern, names)))


def clean_pattern(pattern: str) -> str:
    """The one spelling of a pattern."""
    text = unicodedata.normalize("NFC", pattern.strip()).replace("\\", "/")
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if text.startswith(("/", "~")) or text[1:3] == ":/" or ".." in parts:
        raise ValueError(f"`{pattern}` is outside the project. Give a path from the project's root.")
    if not text:
        raise ValueError("A path is empty.")
    if is_reserved("/".join(parts)):
        raise ValueError(f"`{pattern}` belongs to Arc or git, and no plan can cover it. Leave it out.")
    if len(re.findall(r"\*+", text)) > limits.PATTERN_WILDCARDS:
        raise ValueError(f"`{pattern}` has more than {limits.PATTERN_WILDCARDS} wildcards. Simplify it.")
    return "/".join([*parts, "**"] if text.endswith("/") or not parts else parts)


def _spelled_out(path: str) -> list[str]:
    """`*.{c,h}`, `*.@(c|h)` and `*.[ch]` are each two patterns."""
    found, pending = [], [path]
    while pending:
        text = pending.pop(0)
        if match := _CHOICES.search(text):
            choices = match[3] or re.split("[,|]", match[1] or match[2])
            pending[:0] = [text[: match.start()] + choice.strip() + text[match.end() :] for choice in choices]
        else:
            found.append(text)
        if len(found) + len(pending) > _MOST_CHOICES:
            raise ValueError(
                f"`{path}` stands for more than {_MOST_CHOICES} paths. Use * or name the folder."
            )
    return found


def _require_name(name: str) -> None:
    pattern = _PLACEHOLDER.sub(lambda match: "**" if match["deep"] else "*", name)
    if _NOT_A_NAME.search(_TEMPLATE.sub("x", pattern)):
        paths = re.findall(r"(?<![^\s,`'\"])[\w.*][\w*-]*[./][\w./*-]*[\w/*](?![^\s,;:#(`'\"])", name)
        # Beside a pattern, the words may be exceptions to it.
        example = f": {json.dumps(paths, ensure_ascii=False)}" if paths and "*" not in name else ""
        raise ValueError(
            f"`{name}` is more than a path. List only what may change, each path alone{example}. "
            "In a real name, put * for each space or mark."
        )
    if pattern != name:
        fix = (
            f"Write `{pattern}`" if pattern.strip("*") else "Name the file, or the folder that it will be in"
        )
        raise ValueError(f"`{name}` has a placeholder. {fix}.")
