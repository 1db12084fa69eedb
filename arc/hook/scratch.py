"""Git-ignored scratch files. No gate counts one, so the agent may make one, and edit those that it made."""

import os
import re
from contextlib import suppress

from arc.model.errors import ArcError
from arc.storage.files import git_top
from arc.storage.git import ask_git
from arc.storage.store import Store
from arc.storage.taken import SCRATCH

_MOST_BYTES = 1024 * 1024
# A client's local settings are often ignored too, and can turn its hooks off.
_SETTINGS = r"(?i)(?:^|/)\.[^/]+/(?:settings|hooks|config)[./]"


def is_scratch(store: Store, owners: list[str], real: str) -> bool:
    """`owners` are the tasks taken up. When they are over, what they made is guarded like any other file."""
    marks = [os.fsencode(f"{owner} {real}") + b"\0" for owner in owners]
    if os.path.lexists(real):
        with suppress(ArcError):
            made = store.read(SCRATCH, _MOST_BYTES) or b""
            return any(mark in made for mark in marks)
        return False

    top = git_top(os.path.dirname(real))
    if top is None:
        return False
    path = os.path.relpath(real, top).replace(os.sep, "/")
    if re.search(_SETTINGS, path):
        return False
    if not ask_git(top, "check-ignore", "--stdin", "-z", stdin=os.fsencode(f"./{path}\0")):
        return False
    with suppress(ArcError, OSError), open(store.locate_own(SCRATCH), "ab") as file:
        file.write(b"".join(marks))  # one append, so hooks that run side by side need no lock
    return True
