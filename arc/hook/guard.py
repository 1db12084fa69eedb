"""May the model write this file, or run this command? This runs before every edit, so it takes no lock."""

import os

from arc.hook.binding import binding_of, store_of
from arc.model.errors import ArcError
from arc.model.scope import is_reserved
from arc.model.text import printable
from arc.storage import config, taken
from arc.storage.store import Store
from arc.storage.worktrees import project_around

_NEEDS_TASK = (
    "Arc: this project allows edits only within a task. Start one: skill `do` if it is small, else `plan`."
)


def judge_write(path: str) -> str | None:
    """Why the model may not write this file, or None if it may. A link counts as what it leads to."""
    real = os.path.realpath(path)
    own = store_of(os.path.dirname(real))
    store, open_tasks, lost, unreadable = binding_of(own)
    relative = os.path.relpath(real, own.root).replace(os.sep, "/")
    for task, standing in open_tasks:
        # The plan of a lost task, or its copy in a worktree, is not the one that Arc would read.
        is_at_home = store is own and task.id not in lost
        if standing.writable.allows(relative) and (is_at_home or not is_reserved(relative)):
            return None
    if unreadable:
        return printable(f"Arc denies edits: {unreadable.message} Tell the person. {unreadable.hint}")
    if not open_tasks:
        return _without_task(own)

    # Late, as an edit that is allowed needs neither.
    from arc.hook import denials, scratch

    ids = [task.id for task, _ in open_tasks]
    if not is_reserved(relative) and scratch.is_scratch(store, ids, real):
        return None
    start = f"Arc denies this edit of {relative}"
    if len(lost) == len(ids):
        return printable(f"{start}. {lost[ids[0]]}")
    reason = denials.why_not(relative, [pair for pair in open_tasks if pair[0].id not in lost])
    if store is not own:
        carry_on = (
            f"To carry the task on in this worktree, `resume {ids[0] if len(ids) == 1 else 'TASK'}` here."
        )
        if is_reserved(relative):
            reason = "this worktree has no task of its own."
        reason += f" {carry_on}"
    return printable(" ".join([f"{start}: {reason}", *map(str, lost.values())]))


def judge_command(command: str, cwd: str) -> str | None:
    if "arc" not in command.lower():
        return None

    from arc.hook.commands import persons_verb_in

    verb = persons_verb_in(command)
    if not verb:
        return None
    store = store_of(cwd)
    binding = binding_of(store)
    if not (binding.open_tasks or binding.unreadable or _without_task(store)):
        return None
    return f"Arc: `{verb}` is not yours to run. Only the person decides: stop and ask them."


def _without_task(store: Store) -> str | None:
    """Why an edit is denied where no task is taken up, if it is."""
    if taken.read(store).paused:
        return None
    around = project_around(store)
    if around and not store.exists:
        return _without_task(around)
    try:
        return _NEEDS_TASK if config.requires_task(store) else None
    except ArcError as error:
        cause = f"Arc denies edits: this project's config asks for a task, and cannot be used. {error}"
        return printable(f"{cause} To work without Arc, the person runs `arc pause`.")
