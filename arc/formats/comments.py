"""YAML ends an unquoted value at ` #`. Writers often did not mean it to: `Ticket #48 is fixed`."""

import re

_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|`[^`]*`|(?<!\w)'[^']*'(?!\w)""")
_HASH = re.compile(r"(?<=[ \t])#")
# No sentence ends with these words, and no comment begins with those.
_OPEN_END = re.compile(r"\b(an?|the|with|by|of|at|and|or)\s+$")
_GOES_ON = re.compile(r"#\s+(is|are|signs?|characters?|symbols?|marks?)\b")


def uncut(value: str, rest_of_line: str, is_prose: bool) -> str:
    """An unquoted value, with as much of what follows it on its line as is not a comment."""
    if not rest_of_line.lstrip().startswith("#"):
        return value
    whole = value + rest_of_line
    quoted = [range(*match.span()) for match in _QUOTED.finditer(whole)]
    for match in _HASH.finditer(whole, len(value)):
        at = match.start()
        if whole[at + 1 : at + 2].strip() or any(at in span for span in quoted):
            continue
        if is_prose and (_OPEN_END.search(whole, max(0, at - 20), at) or _GOES_ON.match(whole, at)):
            continue
        return whole[:at].strip()
    return whole.strip()
