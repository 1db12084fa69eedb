"""A break as a change to a file's text: putting it in, and taking it out of a file that was edited meanwhile."""

import re
from typing import NamedTuple

from arc.model.plan import Break

# Lines of context before and after a break, by which it is recognised in an edited file.
_CONTEXTS = ((3, 3), (1, 1), (1, 0), (0, 1))


class Replacement(NamedTuple):
    original: str
    start: int
    end: int
    new: str

    @classmethod
    def of(cls, change: Break, original: str) -> "Replacement":
        """Raises ValueError, with the cause and the fix."""
        old, new = change["old"].replace("\r\n", "\n"), change["new"].replace("\r\n", "\n")
        if not old:
            raise ValueError("`old` is empty. Give the text to replace.")
        if old == new:
            raise ValueError("`old` and `new` are the same. Make `new` a slip that the check should catch.")
        pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, old.split("\n")))
        places = [match.span(1) for match in re.finditer(f"(?=({pattern}))", original)]
        if not places:
            raise ValueError(f"`old` is not in {change['file']}. Copy it from the file, with its spaces.")
        if len(places) > 1:
            raise ValueError(f"`old` is in {change['file']} {len(places)} times. Add the text around it.")
        if "\r\n" in original:
            new = new.replace("\n", "\r\n")
        return cls(original, *places[0], new)

    @property
    def broken(self) -> str:
        return self.original[: self.start] + self.new + self.original[self.end :]

    def taken_out_of(self, edited: str) -> str | None:
        """The edited text without the break. None if it is not clear where the break is, or if it is there."""
        # Each text gets a line end before it, so that a passage only matches from the start of a line.
        original, broken, edited = "\n" + self.original, "\n" + self.broken, "\n" + edited
        passages = [self._passages(*context) for context in _CONTEXTS]
        telling = [(whole, slip) for whole, slip in passages if slip not in original]
        for whole, slip in telling:
            if _times(slip, broken) == 1 and slip in edited:
                return edited.replace(slip, whole)[1:] if _times(slip, edited) == 1 else None
        is_gone = not any(slip in edited for _, slip in telling)
        if is_gone and any(whole in edited and whole not in broken for whole, _ in passages):
            return edited[1:]
        return None

    def _passages(self, lines_before: int, lines_after: int) -> tuple[str, str]:
        """The lines of the break with their context: as they were, and as the break made them."""
        before = "\n" + "\n".join(self.original[: self.start].split("\n")[-1 - lines_before :])
        after = "".join(re.findall(r".*\n?", self.original[self.end :])[: 1 + lines_after])
        return before + self.original[self.start : self.end] + after, before + self.new + after


def _times(passage: str, text: str) -> int:
    """Unlike `str.count`, it also counts two that share a line end."""
    return len(re.findall(f"(?={re.escape(passage)})", text))
