"""Users' text: made safe to show, compared, and shortened to fit."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from arc.rules import limits
from arc.rules.errors import ArcError

_UNPRINTABLE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b\u200e\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb\ud800-\udfff\U0001d173-\U0001d17a\U000e0000-\U000e007f]"
    # Joiners belong in emoji and in some scripts, and only hide next to ASCII.
    "|(?<![^\x00-\x7f])[\u180b-\u180d\u200c\u200d]|[\u200c\u200d](?![^\x00-\x7f])"
    # A variation selector belongs after a symbol, an ideograph or an emoji, or in a keycap.
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef](?<![©®\u203c-\u9fff\U0001f000-\U0003ffff].)(?!\u20e3)"
)


def printable(text: str) -> str:
    """Spell out what would move a terminal's cursor, reorder the text, hide in it, or fail to encode."""
    bare = text.replace("\n", "").replace("\t", "")
    if bare.isascii() and bare.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def slug_of(title: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", title).lower())
    return "-".join(words)[:40].rstrip("-") or "task"


def folded(text: str) -> str:
    """The form in which two spellings of one name compare equal."""
    return flat(unicodedata.normalize("NFC", text).casefold())


def flat(text: str) -> str:
    return " ".join(text.split())


def some(items: Sequence[str], most: int = 6) -> str:
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest} more" if rest > 0 else "")


def suggestion(word: str, known: Sequence[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {some(known, 16)}."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def told_counts(counts: Mapping[str, object]) -> str:
    return (
        ", ".join(f"{counts[kind]} {kind}" for kind in ("failed", "passed", "skipped") if counts[kind])
        or "no tests"
    )


def by_folder(paths: Sequence[str], most: int) -> dict[str, list[str]]:
    """The paths under about `most` names: their own, or folders' that end in `/`. Small folders open first."""
    groups = _below("", paths)
    while folders := [name for name in groups if name.endswith("/")]:
        smallest = min(folders, key=lambda name: len(groups[name]))
        inside = _below(smallest, groups[smallest])
        if len(inside) > 1 and len(groups) + len(inside) - 1 > most:
            break
        del groups[smallest]
        groups |= inside
    return dict(sorted(groups.items()))


def _below(folder: str, paths: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        name, slash, _ = path[len(folder) :].partition("/")
        groups.setdefault(folder + name + slash, []).append(path)
    return groups


def checked_reason(text: str) -> str:
    if not text.strip() or len(text) > limits.REASON_CHARACTERS:
        message = f"A reason has 1 to {limits.REASON_CHARACTERS} characters."
        raise ArcError("invalid_reason", message, "Say why, in a sentence or two.")
    return text.strip()


def within_bytes(text: str, most_bytes: int) -> str:
    """In bytes, so that it fits a reply to a model in any language."""
    content = text.encode(errors="backslashreplace")
    return text if len(content) <= most_bytes else content[:most_bytes].decode(errors="ignore").rstrip() + "…"


def as_text(content: bytes, path: str) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise ArcError("not_utf8", f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
