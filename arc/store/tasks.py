"""Reading tasks, and which of them are taken up in this checkout or another worktree. Readers take no lock."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, cast

from arc.rules import digest, limits
from arc.rules.errors import ArcError
from arc.rules.shapes import Result
from arc.rules.standing import Standing, standing_of
from arc.rules.task import Task
from arc.rules.text import some, within_bytes
from arc.store import INDEX, LOCAL, TAKEN, Store, dump
from arc.store.git import ask_git, git_top, rescue_root, tree_around
from arc.store.state import is_task_id

OFFERED = "next"
_PRINTED = ("output", "last_line")
_MOST_OUTPUTS = 300
SCRATCH = f"{LOCAL}/scratch"
"""The git-ignored files that the agents of these tasks made."""


class Taken(NamedTuple):
    ids: list[str]
    """The latest first."""
    paused: bool = False


def read_taken(store: Store) -> Taken:
    stored = store.read_own(TAKEN)
    # `read` raises if the file is there but out of reach, so that the hook is not disarmed.
    if not stored and store.read(TAKEN, 0) is None and (rescue := rescue_root(store.root)):
        stored = Store(rescue).read_own(TAKEN)
    if not stored and _index_is_first_format(store):
        stored = {"tasks": [store.read_own(INDEX).get("active")]}
    ids = stored.get("tasks")
    ids = [id for id in ids if isinstance(id, str) and is_task_id(id)] if isinstance(ids, list) else []
    return Taken(ids[: limits.TAKEN_TASKS], stored.get("paused") is True)


def write_taken(store: Store, taken: Taken) -> None:
    text = dump({"tasks": taken.ids[: limits.TAKEN_TASKS], "paused": taken.paused})
    store.save(TAKEN, text)
    if not taken.ids:
        forget_taken(store)
        with suppress(OSError, ArcError):
            os.remove(store.locate_own(SCRATCH))
    elif rescue := rescue_root(store.root):
        with suppress(ArcError):  # a sandbox may make the git folder read-only
            Store(rescue).write(TAKEN, text, via=LOCAL, durable=False)


def forget_taken(store: Store) -> None:
    """Remove the rescue copy of the list."""
    if rescue := rescue_root(store.root):
        with suppress(OSError):
            os.remove(os.path.join(rescue, TAKEN))


def _index_is_first_format(store: Store) -> bool:
    # Ours start with their version, which spares the hook a large file.
    with suppress(ArcError):
        return (
            b'"version": 2' not in (store.read(INDEX, 32) or b"")
            and store.read_own(INDEX).get("version") == 1
        )
    return False


def read(store: Store, task_id: str) -> Task | None:
    state = store.read_state(task_id)
    return None if state is None else Task(state)


def glance(store: Store, task: Task) -> Standing:
    """Where a task stands, as far as the files in .arc/ tell."""
    if task.closed:
        return standing_of(task, {})
    return standing_of(task, artifact_digests(store, task), waits_for=waits_for(store, task))


def waits_for(store: Store, task: Task) -> str | None:
    """The task that must be done first. One that was dropped, or is not on this branch, holds nothing up."""
    with suppress(ArcError):
        if task.after and is_task_id(task.after) and (first := read(store, task.after)) and not first.closed:
            return first.id
    return None


def artifact_digests(store: Store, task: Task) -> dict[str, str | None]:
    contents = {
        name: store.read(path, limits.ARTIFACT_BYTES) for name, path in task.state["artifacts"].items()
    }
    return {name: None if c is None else artifact_digest(task, name, c) for name, c in contents.items()}


def artifact_digest(task: Task, phase: str, content: bytes) -> str:
    """A text that a formatter only laid out anew keeps the digest under which it was approved or submitted."""
    own = digest.of_artifact(content)
    events = [
        event for event in (task.approvals.get(phase), task.submission) if event and event["phase"] == phase
    ]
    if any(event.get("artifact") == own for event in events) or len(content) > limits.ARTIFACT_BYTES:
        return own
    text = content.decode("utf-8-sig", errors="replace")
    for event in events:
        known = task.text(event)
        if known is not None and _letters(known) == _letters(text):
            from arc.formats.layout import meaning  # it loads the parsers, which the hook can seldom afford

            if meaning(known) == meaning(text):
                return digest.of_text(known)
    return own


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).lower()


def artifact_text(store: Store, task: Task, phase: str) -> str | None:
    """As it is on disk; if it cannot be read there, as it was last approved."""
    with suppress(ArcError):
        path = task.state["artifacts"].get(phase)
        if path and (text := store.read_text(path, limits.ARTIFACT_BYTES)) is not None:
            return text
    return next(
        (task.text(approval) for approval in reversed(task.chain) if approval["phase"] == phase), None
    )


def taken_up(store: Store, *, closed_too: bool = False) -> Iterator[Task]:
    """The open tasks taken up here, the latest first. One that is not on this branch is passed over."""
    for task_id in read_taken(store).ids:
        with suppress(ArcError):  # `status` names it
            if (task := read(store, task_id)) and (closed_too or not task.closed):
                yield task


def named(store: Store, name: str) -> Task:
    name = name.strip()
    if is_task_id(name) and (task := read(store, name.lower())):
        return task
    matches = [id for id in store.task_ids() if name and id.lower().startswith(name.lower())]
    if len(matches) > 1 and name not in matches:
        raise ArcError("ambiguous_task", f"`{name}` could be {some(matches)}.", "Give more of the id.")
    if not matches or not (task := read(store, name if name in matches else matches[0])):
        raise ArcError(
            "no_such_task", f"No task's id starts with `{name}`.", "`arc status` lists the open tasks."
        )
    return task


def require_open(task: Task) -> Task:
    if task.closed:
        message = f"Task {task.id} is {'dropped' if task.dropped else 'done'}."
        raise ArcError("closed", message, "Start a new task for further work.")
    return task


def project_around(store: Store) -> Store | None:
    """For a worktree inside the project's folder, such as .claude/worktrees/NAME: that project."""
    top = git_top(store.root)
    outer = tree_around(top) if top else None
    if not top or not outer:
        return None
    return Store(os.path.normpath(os.path.join(outer, os.path.relpath(store.root, top))))


def other_worktrees(store: Store) -> list[Store]:
    top = git_top(store.root)
    if not top or not (os.path.isfile(f"{top}/.git") or os.path.isdir(f"{top}/.git/worktrees")):
        return []
    lines = os.fsdecode(ask_git(store.root, "worktree", "list", "--porcelain")).split("\n")
    tops = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    roots = [os.path.realpath(os.path.join(other, os.path.relpath(store.root, top))) for other in tops]
    return [Store(root) for root in roots if root != store.root]


def keep_output(store: Store, task_id: str, result: Result) -> Result:
    """The result as a state may hold it. What the check printed may have a secret, so it stays in this checkout."""
    public = without_output(result)
    if printed := {key: value for key, value in result.items() if key in _PRINTED and value}:
        latest = list(store.read_own(_output_path(task_id)).items())[-_MOST_OUTPUTS:]
        store.cache(_output_path(task_id), dump({**dict(latest), digest.of_data(public): printed}))
    return public


def without_output(result: Result) -> Result:
    return cast(Result, {key: value for key, value in result.items() if key not in _PRINTED})


def with_output(store: Store, task_id: str, result: Result) -> Result:
    printed = store.read_own(_output_path(task_id)).get(digest.of_data(result))
    return cast(Result, {**result, **printed}) if isinstance(printed, dict) else result


def _output_path(task_id: str) -> str:
    return f"{LOCAL}/output/{task_id}.json"


def request_path(task_id: str) -> str:
    """The user's own words. A prompt may hold a pasted secret, so they too stay in this checkout."""
    return f"{LOCAL}/requests/{task_id}.md"


def offer_request(store: Store, text: str) -> None:
    """For a hook that is given the prompt: the next task that an agent starts here takes it."""
    store.cache(request_path(OFFERED), within_bytes(text, limits.ARTIFACT_BYTES - 10))
