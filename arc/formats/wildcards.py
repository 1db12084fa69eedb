"""Other tools' wildcards, in terms of the two that Arc has: * and **."""

import re

MOST_CHOICES = 100

# Two braces belong to a template's own name: {{cookiecutter.name}}.
_BRACES = re.compile(r"(?<!\{)\{([^{}]*,[^{}]*)\}")
_GROUP = re.compile(r"[@+]?\(([^()/]*\|[^()/]*)\)")
_OPTIONAL = re.compile(r"\?\(([\w|]+)\)")
_RENAME = re.compile(r"\{([^{}]*) => ([^{}]*)\}")
# Brackets elsewhere are a route's parameter: app/[id]/page.tsx.
_EXTENSION_LETTERS = re.compile(r"(?<=\*\.)\[([a-z]+)\]")
_UNKNOWN_PART = re.compile(
    r"(?:\?|\[(?:0-9|a-z|A-Z)+\]|<[\w -]+>|(?<![^/])\d*(?:X{2,}|N{3,})(?=[_-]))+\*?",
)
_ELLIPSIS = re.compile(r"(?<=/)(?:\.\.\.|…)(?=/|$)")


def spelled_out(path: str) -> list[str]:
    """`src/*.{py,pyi}` is two patterns, and `db/<time>_add.sql` is `db/*_add.sql`."""
    text = _RENAME.sub(r"{\1,\2}", path)
    text = _OPTIONAL.sub(lambda match: _choice(["", *match[1].split("|")]), text)
    text = _GROUP.sub(lambda match: _choice(match[1].split("|")), text)
    text = _EXTENSION_LETTERS.sub(lambda match: _choice(list(match[1])), text)
    text = _ELLIPSIS.sub("**", _UNKNOWN_PART.sub("*", text))
    found, pending = [], [text]
    while pending:
        text = pending.pop(0)
        if match := _BRACES.search(text):
            before, after = text[: match.start()], text[match.end() :]
            pending[:0] = [before + choice.strip() + after for choice in match[1].split(",")]
        else:
            found.append(text)
        if len(found) + len(pending) > MOST_CHOICES:
            raise ValueError(f"`{path}` stands for more than {MOST_CHOICES} paths. Use * or name the folder.")
    return list(dict.fromkeys(found))


def _choice(choices: list[str]) -> str:
    if len(choices) == 1:
        return choices[0]
    return "{" + ",".join(choices) + "}"
