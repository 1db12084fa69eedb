"""Users' text in Markdown that a git host will render."""

import re

from arc.model.text import printable


def plain(words: str) -> str:
    """Never put at the start of a line, where digits and dashes would mean something too."""
    flat = printable(" ".join(words.split()))
    escaped = re.sub(r"[\\`*_\[\]<>|&~#$!]|:(?=[^\s\d])|(?<=www)\.", r"\\\g<0>", flat)
    # A git host finds a mention after it has read the escapes, but not in code.
    return re.sub(r"(?<![A-Za-z0-9])@[A-Za-z0-9][A-Za-z0-9/@-]*", r"`\g<0>`", escaped)


def code(words: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    padding = " " if "`" in words else ""
    return padding.join([fence, printable(words.strip()).replace("\n", " ⏎ "), fence])
