"""A change to an approved plan, and what it does to the work so far."""

import re

from arc.model import digest
from arc.model.patterns import Patterns
from arc.model.plan import Plan, Step


def step_digest(step: Step) -> str:
    """A step stays done for as long as this stays the same."""
    return digest.of_data([step["text"], sorted(step["files"])])[:16]


def only_adds_files(old: Plan, new: Plan, old_text: str | None, new_text: str | None) -> bool:
    """Is `new` the same plan, word for word, but for more files in its steps or its docs?"""
    if old_text is None or new_text is None or _prose(old_text) != _prose(new_text):
        return False
    if _without_files(old) != _without_files(new) or not added_files(old, new):
        return False
    lists = [(a["files"], b["files"]) for a, b in zip(old["steps"], new["steps"], strict=True)]
    return all(_includes(more, fewer) for fewer, more in [*lists, (old["docs"], new["docs"])])


def added_files(old: Plan, new: Plan) -> list[str]:
    had = {step["id"]: set(step["files"]) for step in old["steps"]}
    added = [file for step in new["steps"] for file in step["files"] if file not in had.get(step["id"], ())]
    return list(dict.fromkeys([*added, *(file for file in new["docs"] if file not in old["docs"])]))


def _includes(more: list[str], fewer: list[str]) -> bool:
    covers = Patterns(more)
    return all(file in more or ("*" not in file and covers(file)) for file in fewer)


def _without_files(plan: Plan) -> object:
    return {**plan, "docs": [], "steps": [{**step, "files": []} for step in plan["steps"]]}


def _prose(text: str) -> list[str]:
    return re.split(r"(?m)^(?:---|\.\.\.)[ \t]*$", text, maxsplit=2)[-1].split()
