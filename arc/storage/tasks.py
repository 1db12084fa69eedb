"""Reading tasks. Readers take no lock."""

from collections.abc import Iterator
from contextlib import suppress

from arc.model import digest, limits
from arc.model.errors import ArcError
from arc.model.standing import Standing, standing_of
from arc.model.task import Task
from arc.model.text import some
from arc.storage import taken
from arc.storage.store import Store, is_task_id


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
    for task_id in taken.read(store).ids:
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
