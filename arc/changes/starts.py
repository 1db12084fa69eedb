"""How this checkout stood when a task began in it."""

from datetime import UTC, datetime
from typing import Any

from arc.changes import hidden, reflog
from arc.changes.tree import Tree
from arc.model.task import Task
from arc.storage.store import Store, dump, start_path, state_path


def note_start(
    store: Store, task_id: str, tree: Tree, *, began_here: bool, amends: str | None = None
) -> None:
    """Remember how this checkout stood, so that what came before is not taken for the task's work."""
    if tree.git:
        start: dict[str, object] = {"dirty": tree.with_patches(tree.dirty), "hidden": hidden.at_start(tree)}
        start["mark"] = reflog.mark(reflog.read(tree.git))
        start["gitlinks"] = {p: tree.listing.files[p] for p, git in tree.listing.inner.items() if git.head}
        if amends:  # a follow-up covers what has changed since that task
            start["dirty"] = read_start(store, amends).get("dirty", {})
        if began_here:
            start["head"] = tree.git.head
        store.save(start_path(task_id), dump(start))


def note_arrival(store: Store, task: Task) -> None:
    """The same, for a task that is first taken up here after it came through git, or from the first format."""
    if not read_start(store, task.id):
        tree, has_start = Tree(store.root), bool(task.heads)
        path = state_path(task.id)
        if not has_start or (tree.git and not tree.is_dirty(path) and not reflog.made_here(tree.git, path)):
            note_start(store, task.id, tree, began_here=not has_start)


def read_start(store: Store, task_id: str) -> dict[str, Any]:
    return store.read_own(start_path(task_id))


def began_at(task: Task) -> float:
    try:
        began = datetime.fromisoformat(task.started)
    except ValueError:
        return 0
    return began.replace(tzinfo=began.tzinfo or UTC).timestamp()
