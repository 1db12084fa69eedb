"""Do the approved changes to a file lead from what the base has to what the branch has?"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from arc.changes import patch
from arc.changes.attribution import mode_after
from arc.model.records import Change

_MOST_VERSIONS = 64
_UNNAMED = "?"  # in place of the blob of a version that a patch produced


class _Version(NamedTuple):
    content: str | None
    lines: tuple[str, ...] | None


def explains(
    approved: Sequence[Change], seen: Change, lines: Callable[[str | None], list[str] | None]
) -> bool:
    """`approved` is in the order of approval, and `lines` gives a content's line hashes."""

    def version(content: str | None) -> _Version:
        found = lines(content)
        return _Version(content, None if found is None else tuple(found))

    latest = every = [version(seen["before"])]
    for change in in_order(approved):
        # A task may have begun on another's uncommitted work. Its change then includes that, from further back.
        reached = [_applied(change, earlier, version(change["after"])) for earlier in every]
        reached += [
            earlier for earlier in latest if earlier.content == change["after"]
        ]  # the base made it too
        latest = list(dict.fromkeys(filter(None, reached)))
        every = list(dict.fromkeys([every[0], *latest, *every]))[:_MOST_VERSIONS]
    end = version(seen["after"])
    return any(
        found.content == end.content or found == ((end.content or "")[:7] + _UNNAMED, end.lines)
        for found in latest
    )


def in_order(changes: Sequence[Change]) -> list[Change]:
    """One that begins where another ends comes after it, though it may have been approved first."""
    left, ordered = list(changes), []
    while left:
        free = (c for c in left if all(other is c or other["after"] != c["before"] for other in left))
        ordered.append(next(free, left[0]))
        left.remove(ordered[-1])
    return ordered


def _applied(change: Change, base: _Version, as_recorded: _Version) -> _Version | None:
    patched = patch.apply(change["patch"], base.lines) if "patch" in change and base.lines else None
    lines = None if patched is None else tuple(patched)
    if base.content == change["before"]:
        return _Version(change["after"], as_recorded.lines or lines)
    if not base.content or not change["before"]:
        return None
    if not change["after"]:
        # Only a version whose blob is unknown may be the one that was deleted.
        return as_recorded if base.content.endswith(_UNNAMED) else None
    mode = mode_after(change, base.content)
    if change["before"][7:] == base.content[7:]:
        return _Version(f"{mode} {change['after'][7:]}", as_recorded.lines or lines)
    if change["before"][7:] == change["after"][7:]:
        return _Version(f"{mode} {base.content[7:]}", base.lines)
    return None if lines is None else _Version(f"{mode} {_UNNAMED}", lines)
