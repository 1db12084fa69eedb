"""Whose change is this, and is it in scope?"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from arc.changes import patch
from arc.model.records import Change
from arc.model.scope import Scope
from arc.model.task import Task

Lines = Callable[[str, str | None], list[str] | None]
"""Gives the line hashes of a path's content, or None if it has none or is too large."""
Others = Sequence[tuple[Task, bool]]
"""The other tasks that can have a hand in this checkout's changes, and whether each is taken up here."""


class Changes(NamedTuple):
    files: dict[str, Change]
    """All that the task has changed since it began."""
    out_of_scope: list[str]
    approved: list[str]
    """Those that are as the last approval saw them."""
    already_dirty: list[str]
    lost: list[str]
    """Dirty before the task, and as committed now. That is no change to the repository, but may be one to a person."""
    unseen: list[str]
    """Files that git cannot show, though the plan names them or the task hid them."""


def mode_after(change: Change, base: str | None) -> str:
    """The file's mode once the change is made on `base`."""
    before, after = ((content or "")[:6] for content in (change["before"], change["after"]))
    return (base or "")[:6] if before == after else after


def is_same(path: str, recorded: Change | None, seen: Change, lines: Lines, *, exactly: bool = False) -> bool:
    """Is `seen` the recorded change, perhaps on a base that has moved since?

    The same result will do, unless `exactly` is asked for: on a base that moved, it undoes the base's work.
    """
    if recorded is None:
        return False
    if recorded["after"] == seen["after"] and (not exactly or recorded["before"] == seen["before"]):
        return True
    if "patch" not in recorded or seen["before"] == recorded["before"] or not seen["after"]:
        return False
    if seen["after"][:6] != mode_after(recorded, seen["before"]):
        return False
    before, after = lines(path, seen["before"]), lines(path, seen["after"])
    return before is not None and after is not None and patch.apply(recorded["patch"], before) == after


def sort_out(
    task: Task,
    seen: Mapping[str, Change],
    baseline: Mapping[str, Change],
    present: Callable[[str], str | None],
    lines: Lines,
    others: Callable[[], Others],
    *,
    saw_it_all: bool,
) -> Changes:
    """Sort the changes `seen` in this checkout.

    `baseline` was dirty before the task began, and `present` gives a path's content now. Unless the checkout
    `saw_it_all`, a change may have begun earlier than it seems to.
    """
    accepted, carried, submitted = task.accepted, task.carried, task.submitted
    seen = _with_recorded(seen, {**accepted, **carried, **submitted}, present, lines)
    same = partial(is_same, lines=lines, exactly=saw_it_all)
    scope, steps = task.scope, Scope(["steps"], task.plan, task.rules)
    whole_plan = Scope([w for phase in task.phases.values() for w in phase["writes"]], task.plan, task.rules)
    lost = [
        path for path, change in baseline.items() if path not in seen and present(path) == change["before"]
    ]
    result = Changes({}, [], [], [], lost, [])

    for path, change in sorted(seen.items()):
        if same(path, accepted.get(path), change):
            result.files[path] = accepted[path]
            result.approved.append(path)
            continue
        if same(path, carried.get(path), change) and (not task.plan or whole_plan.allows(path)):
            result.files[path] = carried[path]
            continue
        was_dirty = is_same(path, baseline.get(path), change, lines)
        in_scope = scope.allows(path)
        if was_dirty and (not in_scope or _is_claimed(others(), path, change, partial(same, exactly=True))):
            result.already_dirty.append(path)
        elif in_scope or not _is_claimed(others(), path, change, partial(same, exactly=False)):
            result.files[path] = submitted[path] if same(path, submitted.get(path), change) else change
            if not in_scope:
                result.out_of_scope.append(path)
        elif path in accepted:  # the other task built on this one's work
            result.files[path] = accepted[path]
            result.approved.append(path)

    undone = [path for path in accepted if path not in seen and steps.allows(path) and not scope.allows(path)]
    result.out_of_scope.extend(undone)
    return result


def _with_recorded(
    seen: Mapping[str, Change],
    recorded: Mapping[str, Change],
    present: Callable[[str], str | None],
    lines: Lines,
) -> dict[str, Change]:
    """What was recorded elsewhere, and is still in the file, came here by a way that git does not show."""
    result = dict(seen)
    for path, change in recorded.items():
        if path in seen:
            if seen[path]["before"] == change["after"] and seen[path]["after"] != change["before"]:
                result[path] = {"before": change["before"], "after": seen[path]["after"]}
        elif (now := present(path)) == change["after"]:
            result[path] = change
        elif now and change["after"] and now != change["before"]:
            text = lines(path, now) if "patch" in change else None
            if text is None or patch.apply(change["patch"], text) == text:
                result[path] = change
    return result


def _is_claimed(
    others: Others, path: str, change: Change, same: Callable[[str, Change, Change], bool]
) -> bool:
    """Was another task approved to make this change, or is one that is taken up here working on the file?"""
    for other, taken in others:
        if taken and not other.closed and other.scope.allows(path):
            return True
        for files in () if other.dropped else (other.accepted, other.carried):
            if path in files and same(path, files[path], change):
                return True
    return False
