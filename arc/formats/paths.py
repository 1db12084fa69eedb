"""Paths and patterns, as people and models write them."""

import re
import unicodedata

from arc.rules import limits
from arc.rules.scope import is_reserved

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


_LONGEST_LINE = 4096  # no system has a longer path
_EXTENSION = r"\.[a-z][a-z0-9]{0,11}"
_ACTION = (
    r"(?i:new|add(?:ed)?|creat(?:e|ed)|modif(?:y|ied)|edit(?:ed)?|updat(?:e|ed)|chang(?:e|ed)"
    r"|delet(?:e|ed)|remov(?:e|ed)|renam(?:e|ed)|mov(?:e|ed)|existing|optional)"
)
# How a path ends, where the middle of a name would not.
_END = rf"(?:{_EXTENSION}|[/*}}]|\b(?:[A-Z][a-z]+file|LICENSE|README|CHANGELOG|BUILD))"
_COMPLETE = re.compile(_END + "$")
_MARKUP = re.compile(
    rf"`([^`]+)`|(?<!\S)\[[^\]]+\]\(([^()\s]+)\)(?![^\s,])|(?<!\S)\*\*(\w[^*]*{_EXTENSION})\*\*"
    r"""|(?<!\S)["'“‘]([^"'“”‘’]+)["'”’](?![^\s,])"""
)
_PLACE_IN_FILE = re.compile(
    rf"(?:({_EXTENSION})(?:::?[A-Za-z_][\w:.]*(?:\[[^\]]*\]|\(\))?|#[\w-]+)|:L?\d+(?:[-–:,]L?\d+)*)(?=$|[\s,;])"
)
_LABEL = re.compile(rf"^(?:[-+] +|[(\[]{_ACTION}[)\]]:? +|{_ACTION}(?: file)?: *)+")
_VERB = re.compile(rf"^(?:{_ACTION}(?: file)?|[AMD]) +(?=\S+{_END}(?:$|\s))")
_ASIDE = re.compile(
    rf"(?:(?<=\S) +|(?<=\w))(?:\((?P<round>[^()]*(?:\([^()]*\)[^()]*)*)\)|\[(?P<square>{_ACTION})\])(?=$|[,;]| )"
)
_OTHER_NAME = re.compile(r"(?i:(?:renamed?|moved?) (?:from|to)|was|->|→) (\S+[./]\S+)$")
_DESCRIPTION = re.compile(rf"(?:(?<=\S):| +(?:--?|[–—#])) +(?:{_ACTION}$|(?=\S+ )|(?=[^./]+$))")
_SEPARATOR = re.compile(r"( *(?:-+>|=>|→|<-) *| *[,;]+ *(?:and +)?| +(?:and|or|to|[&+|]) +| +)")
_WORDS = re.compile(rf"[-a-z][^./*]* [^./*]*|etc\.?|only|\.\.\.|{_ACTION}")
_UNNAMED = re.compile(r"\b(?:tests?|docs?|others?|callers|etc)\b|\.\.\.")
_FOLDER_AND_WORDS = re.compile(r"(\S+/\S+) (?:\([a-z]{2}[^/]*\)|[-–—] [a-z][^./]*)")
_GROUPED = re.compile(r"\{[^{}]*\}|\([^()]*\)|<[\w -]+>")
_UNDECIDED = re.compile(r"[?.…]{3,}|[?…]+|(?i:tbd|tbc|unknown)|<[^<>]*>")
_EXCLUSION = re.compile(r"^!.*[/*]|[ (](?:except|excluding|but not) .*[/*.]")


def clean_pattern(pattern: str) -> str:
    """The one spelling of a pattern. Raises ValueError, with the cause, for one that cannot be allowed."""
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


def read_paths(written: str) -> list[str]:
    """The patterns that one entry of a plan means. Raises ValueError, with the fix, if it cannot be told.

    Where an entry could also be the name of a real file, that name is among them.
    """
    names: list[str] = []
    for line in filter(None, map(str.strip, written.split("\n"))):
        if len(line) > _LONGEST_LINE:
            raise ValueError(f"A path is longer than {_LONGEST_LINE} characters. Give each its own line.")
        if _UNDECIDED.fullmatch(line):
            raise ValueError(f"`{line}` is not a path. Name the file, or the folder that it will be in.")
        if _EXCLUSION.search(line):
            raise ValueError(f"`{line}`: a plan cannot exclude files. List only those that may change.")
        names += _names(_without_markup(line))
    patterns = [clean_pattern(pattern) for name in names or [written] for pattern in spelled_out(name)]
    return list(dict.fromkeys(patterns))


def one_path(written: str) -> str:
    first, *others = read_paths(written)
    if others:
        raise ValueError(f"`{written}` stands for several paths. Give one.")
    return first


def rejoined(entries: list[object]) -> list[object]:
    """YAML splits `[a.py (new, small)]` at the comma. Put such an entry together again."""
    whole: list[object] = []
    for entry in entries:
        last = whole[-1] if whole else None
        if isinstance(last, str) and isinstance(entry, str) and re.search(r" \([^)/]*$", last):
            whole[-1] = f"{last}, {entry}"
        else:
            whole.append(entry)
    if any(isinstance(entry, str) and re.search(r" \([^)/]*$", entry) for entry in whole):
        return entries  # the bracket never closes, so it is part of a name
    return whole


def _without_markup(text: str) -> str:
    if re.fullmatch(rf"\[[^\[\]]*{_END}[\"'`]?\]", text):
        text = text[1:-1]  # a whole list, in quotes
    if re.search(r"\\[\])]", text):
        text = re.sub(r"\\([\[\]()])", r"\1", text)
    text = _MARKUP.sub(lambda match: match[match.lastindex or 0], text)
    text = re.sub(rf"({_EXTENSION}) ?（(.*)）$", r"\1 (\2)", text)
    text = re.sub(r"(\.[jt]s)\(x\)", r"\1{,x}", text)
    text = _PLACE_IN_FILE.sub(r"\1", _LABEL.sub("", text))
    return re.sub(rf"({_END})[?,;:]$|({_EXTENSION})\.$", r"\1\2", text)


def _names(text: str) -> list[str]:
    text, other_names = _without_asides(text)
    if (description := _DESCRIPTION.search(text)) and (
        _COMPLETE.search(text[: description.start()]) or re.search(rf" {_ACTION}$", description[0])
    ):
        text = text[: description.start()]
    if folder := _FOLDER_AND_WORDS.fullmatch(text):
        return [folder[1], text]  # `src/auth (the middleware)`
    if verb := _VERB.match(text):
        return [*_split(text[verb.end() :]), *other_names, text]  # as in `new folder/a.py`
    return [*_split(text), *other_names]


def _without_asides(text: str) -> tuple[str, list[str]]:
    """Drop `(modify)`, and keep `a b (c)`. An aside may name a second file: `(renamed from a.py)`."""
    other_names = []

    def drop(match: re.Match[str]) -> str:
        aside = match["round"] or match["square"] or ""
        follows_path = _COMPLETE.search(text[: match.start()].rstrip("])"))
        if not follows_path and not (match[0][0] == " " and re.match(rf"{_ACTION}\b", aside)):
            return match[0]
        if other := _OTHER_NAME.search(aside):
            other_names.append(other[1])
        return ""

    return _ASIDE.sub(drop, text), other_names


def _split(text: str) -> list[str]:
    """Several paths on one line, with any words after the last left out."""
    masked = _GROUPED.sub(lambda match: "_" * len(match[0]), text)
    names: list[str] = []
    start, may_be_one_name, after_arrow = 0, False, False

    def add(name: str) -> None:
        folder = names[-1].rpartition("/")[0] if names else ""
        names.append(name)
        if after_arrow and folder and "/" not in name:
            names.append(f"{folder}/{name}")  # `src/a.py -> b.py` may stay in src

    for separator in _SEPARATOR.finditer(masked):
        name, rest, mark = text[start : separator.start()], text[separator.end() :], separator[0]
        is_arrow = not set(mark).isdisjoint("<>→")
        is_complete = bool(_COMPLETE.search(name))
        if not name or not rest or not (is_complete or is_arrow or ", " in mark):
            continue
        if is_complete and not is_arrow and _WORDS.fullmatch(rest):
            if not mark.isspace() and _UNNAMED.search(rest):
                raise ValueError(f"`{text}`: give a path or a pattern in place of `{rest}`.")
            text = text[: separator.start()]  # `a.py lines 10-20`
            break
        if mark.isspace() and (rest[0] == "(" or not _COMPLETE.search(rest.split()[0])):
            continue
        add(name)
        may_be_one_name |= not (is_complete or is_arrow) or mark.isspace()
        start, after_arrow = separator.end(), is_arrow
    add(text[start:])
    return [*names, text] if may_be_one_name else names
