"""Users' text in Markdown that a git host will render."""

import re

from arc.model.text import printable


def plain(words: str) -> str:
    """Never put at the start of a line, where digits and dashes would mean something too."""
    return re.sub(
        r"[\\`*_\[\]<>|&~#$!]|:(?=[^\s\d])|(?<=www)\.", r"\\\g<0>", printable(" ".join(words.split()))
    )


def code(words: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    padding = " " if "`" in words else ""
    return padding.join([fence, printable(words.strip()).replace("\n", " ⏎ "), fence])
