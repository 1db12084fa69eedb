"""Finding the task that is meant, reading it, and writing it back."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arc.adapters import taken
from arc.adapters.store import Store, is_task_id, state_path
from arc.core import limits
from arc.core.derive import Facts, Standing, derive
from arc.core.errors import ArcError
from arc.core.records import Event
from arc.core.task import Task
from arc.core.text import some


def now() -> str:
    from datetime import UTC, datetime  # late, as the hook records nothing

    return datetime.now(UTC).isoformat(timespec="milliseconds")


def event(name: str, phase: str) -> Event:
    return {"event": name, "timestamp": now(), "phase": phase}


def read(store: Store, task_id: str) -> Task | None:
    state = store.read_state(task_id)
    return None if state is None else Task(state)


def glance(store: Store, task: Task, client: str | None = None) -> Standing:
    """Where a task stands, as far as its own files tell."""
    return derive(task, Facts({} if task.closed else store.artifact_digests(task.state), None, client))


def taken_up(store: Store) -> Iterator[Task]:
    """The open tasks taken up here, the latest first. One that is not on this branch is passed over."""
    for task_id in taken.read(store).ids:
        with suppress(ArcError):  # `status` names it
            if (task := read(store, task_id)) and not task.closed:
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


def choose(store: Store, name: str | None, *, waiting: bool = False) -> Task:
    """The named task; else the only one that could be meant, preferring those `waiting` if asked to."""
    if name is not None:
        return named(store, name)
    here = [(task.id, task.state["title"]) for task in taken_up(store)]
    if len(here) == 1 and not waiting and len(taken.read(store).ids) == 1:
        return named(store, here[0][0])

    from arc.engine.listing import list_tasks

    rows, problems = list_tasks(store)
    for task_id in taken.read(store).ids:
        if task_id in problems:
            raise problems[task_id]
    open_rows = [row for row in rows if row["status"] not in ("done", "dropped")]
    at_gate = [(row["id"], row["title"]) for row in open_rows if waiting and row["status"] == "waiting"]
    if 1 < len(at_gate) <= limits.TAKEN_TASKS:  # a row does not know that the code has changed since
        from arc.engine.view import stand

        at_gate = [
            c for c in at_gate if stand(store, named(store, c[0]), None)[0].status == "waiting"
        ] or at_gate
    candidates = at_gate or here or [(row["id"], row["title"]) for row in open_rows]
    if len(candidates) == 1:
        return named(store, candidates[0][0])
    if candidates:
        listed = some([f"{id} ({title[:40]})" for id, title in candidates], 10)
        raise ArcError(
            "ambiguous_task", f"Several tasks could be meant: {listed}.", "Name the task by its id."
        )
    if problems:
        raise next(iter(problems.values()))
    raise ArcError(
        "no_task", "There is no open task.", "Start one with /arc:plan, /arc:do or `arc new TITLE`."
    )


def require_open(task: Task) -> Task:
    if task.closed:
        message = f"Task {task.id} is {'dropped' if task.dropped else 'done'}."
        raise ArcError("closed", message, "Start a new task for further work.")
    return task


@contextmanager
def editing(store: Store, task_id: str) -> Iterator[Task]:
    """An open task, read under the lock and saved if the block ends well."""
    with store.lock():
        task = read(store, task_id)
        if task is None:
            raise ArcError(
                "no_such_task", f"{state_path(task_id)} is gone.", "`arc status` lists the open tasks."
            )
        phase = require_open(task).state["phase"]
        yield task
        store.write_state(task.state, closing=task.closed)
        if task.closed:
            with suppress(ArcError):  # a closed task counts for nothing there anyway
                held = taken.read(store)
                taken.write(store, held._replace(ids=[id for id in held.ids if id != task.id]))
    if task.closed or task.state["phase"] != phase:
        from arc.engine.listing import list_tasks

        list_tasks(store)


def take_up(store: Store, task_id: str) -> None:
    """Call it under the lock."""
    others = [id for id in taken.read(store).ids if id != task_id]
    taken.write(store, taken.Taken([task_id, *others]))
