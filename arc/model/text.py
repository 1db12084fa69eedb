"""Users' text, made safe to show or to put in a file's name."""

import re
import unicodedata
from collections.abc import Sequence


def printable(text: str) -> str:
    """Spell out what would move a terminal's cursor, reorder the text, or fail to encode."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(
        "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
        lambda match: ascii(match[0])[1:-1],
        text,
    )


def slug_of(title: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", title).lower())
    return "-".join(words)[:40].rstrip("-") or "task"


def folded(text: str) -> str:
    """The form in which two spellings of one name compare equal."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def some(items: Sequence[str], most: int = 6) -> str:
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest} more" if rest > 0 else "")


def suggestion(word: str, known: Sequence[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {some(known, 16)}."
