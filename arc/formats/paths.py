"""Paths and patterns, as people and models write them."""

import re
import unicodedata

from arc.model import limits
from arc.model.scope import is_reserved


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
