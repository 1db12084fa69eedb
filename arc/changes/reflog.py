"""What HEAD's reflog says. Its wording differs between tools, so an entry that is not understood says nothing."""

import re
from typing import NamedTuple

from arc.changes.git import Git

_MARK_ENTRIES = 3
# An entry reads "COMMAND: SUBJECT". A command may hold colons, as in `pull origin main:main`, but none before a space.
_MADE = re.compile(r"(commit|cherry-pick|revert|am)\b.*|.*\((pick|reword|squash|fixup|edit|continue|merge)\)")
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (\S+)")
_PULLED_MERGE = re.compile(r"commit \(merge\): Merge (branch|tag|commit) '\S+' of (?!\.( |$))")


class Entry(NamedTuple):
    commit: str
    time: int
    action: str
    authored: int

    @property
    def made_the_commit(self) -> bool:
        return bool(_MADE.fullmatch(self.action.partition(": ")[0]))

    @property
    def switch(self) -> tuple[str, str] | None:
        """The branch that a checkout left, and the one that it went to."""
        match = _CHECKOUT.match(self.action)
        return (match[1], match[2]) if match else None

    @property
    def pulled(self) -> str | None:
        """The revision that a pull brought. After a pull from a URL, no remote branch remembers it."""
        command, _, subject = self.action.partition(": ")
        words = command.split()
        if _PULLED_MERGE.match(self.action):
            return f"{self.commit}^2"
        if ("pull" not in words[:2] or "." in words) and subject != "checkout FETCH_HEAD":
            return None
        if subject.startswith("Merge made"):
            return f"{self.commit}^2"
        return self.commit if command.endswith("(start)") or subject in ("Fast-forward", "") else None


def read(git: Git, refs: str = "HEAD") -> list[Entry]:
    """The oldest first."""
    log = git.text("log", "--walk-reflogs", "--date=unix", "--format=%H %at %gd %gs", refs, "--", check=False)
    rows = re.findall(r"^(\w+) (\d*) \S*@\{(\d+)\} ?(.*)$", log, re.MULTILINE)
    return [Entry(id, int(time), action, int(authored or 0)) for id, authored, time, action in reversed(rows)]


def mark(entries: list[Entry]) -> list[list[object]]:
    """Names the present end of the reflog. Neither a count nor a time would do: entries expire, and share seconds."""
    return [list(entry) for entry in entries[-_MARK_ENTRIES:]]


def first_after(entries: list[Entry], marked: list[list[object]] | None, time: float) -> int:
    if marked is not None:
        for i in range(len(entries) + 1):
            if [list(entry) for entry in entries[i : i + len(marked)]] == marked:
                return i + len(marked)
    return next((i for i, entry in enumerate(entries) if entry.time >= int(time)), len(entries))


def reaches_back(entries: list[Entry], marked: list[list[object]] | None, time: float) -> bool:
    """Does the reflog still hold all that happened since the mark?"""
    if not entries or marked is None:
        return False
    return not marked or entries[0].time < int(time) or any(list(entry) == marked[-1] for entry in entries)


def made_here(git: Git, path: str) -> bool:
    """Was this file first committed in this checkout?"""
    added = git.text("log", "-1", "--diff-filter=A", "--format=%H", "HEAD", "--", path, check=False)
    return any(entry.commit == added and entry.made_the_commit for entry in read(git))


def unexplained_tips(entries: list[Entry], head: str) -> list[str]:
    """The commits that this checkout began with. Who made the history behind them, it cannot know."""
    tips = []
    for entry in entries:
        if entry.action and not entry.action.startswith(("clone", "checkout", "reset: moving to HEAD")):
            break
        tips.append(entry.commit)
    if entries and not tips:  # older entries have expired
        return [f"{entries[0].commit}^@"]
    return tips or [head]
