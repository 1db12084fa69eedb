"""For `arc check`: the files of a branch that the finished tasks do not account for."""

from collections.abc import Callable, Iterator, Sequence

from arc.adapters.snapshot import Snapshot
from arc.adapters.tree import Tree, counts
from arc.core import changes, lineage
from arc.core.audit import Failure
from arc.core.records import Change
from arc.core.scope import Scope
from arc.core.task import Task
from arc.core.text import some

Claims = list[tuple[Task, Change]]


def differences(old: Snapshot, new: Snapshot) -> dict[str, Change]:
    paths = sorted({path for path, _ in old.contents.items() ^ new.contents.items()})
    return {path: _between(old, new, path) for path in paths}


def unexplained(
    fork: Snapshot,
    head: Snapshot,
    needs_approval: Callable[[str], bool],
    finished: Sequence[Task],
    others: Sequence[Task],
) -> Iterator[Failure]:
    claims, committed = _claims(finished), Tree(head.root)

    def explained(path: str, by: Claims) -> bool:
        approved, seen = [change for _, change in by], _between(fork, head, path)
        if [(c["before"], c["after"]) for c in approved] == [(seen["before"], seen["after"])]:
            return True  # the usual case, which needs no file's lines
        return bool(by) and lineage.explains(approved, seen, lambda content: committed.lines("", content))

    paths = filter(needs_approval, sorted({*differences(fork, head), *claims}))
    left = [path for path in paths if not explained(path, claims.get(path, []))]

    # Where the base renamed a file, git has carried the change to the new name.
    gone = [path for path in left if path not in fork.contents and path not in head.contents]
    for old in gone:
        renamed = [p for p in left if p not in claims and p in fork.contents and explained(p, claims[old])]
        left = [path for path in left if not renamed or path not in (old, renamed[0])]

    for path in left:
        yield _failure(path, claims.get(path, []), others, fork, head)


def _between(old: Snapshot, new: Snapshot, path: str) -> Change:
    return {"before": old.contents.get(path), "after": new.contents.get(path)}


def _claims(finished: Sequence[Task]) -> dict[str, Claims]:
    """For each path, its approved changes, in the order in which each was first approved."""
    dated = [
        (next(a["timestamp"] for a in task.chain if a.get("files", {}).get(path) == stored), path, task)
        for task in finished
        for path, stored in task.accepted.items()
    ]
    unpacked = {task.id: changes.unpacked(task.state, task.accepted) for task in finished}
    claims: dict[str, Claims] = {}
    for _, path, task in sorted(dated, key=lambda entry: entry[0]):
        claims.setdefault(path, []).append((task, unpacked[task.id][path]))
    return claims


def _failure(path: str, claims: Claims, others: Sequence[Task], fork: Snapshot, head: Snapshot) -> Failure:
    afresh = (
        f"To have it approved: `git reset --soft {fork.commit[:8]}`, then a task whose plan names the file."
    )
    if path.startswith(".arc/") or not counts(path):
        afresh = "A person may change Arc's settings during a task, and accept that at its gate."
        afresh = afresh if counts(path) else "No task can cover such a file."
    for task in others:
        writes = [word for phase in task.phases.values() for word in phase["writes"]]
        if not task.dropped and Scope(writes, task.plan, task.rules).allows(path):
            message = f"{path} was changed for task {task.id}, which is not finished."
            return Failure("task_open", message, f"Finish it (`arc resume {task.id}`) and commit .arc/.")
        if not claims and Scope(["steps"], task.plan, task.rules).allows(path):
            message = f"{path} was changed for task {task.id}, which was dropped."
            return Failure("task_dropped", message, f"Undo the change. {afresh}")
    if not claims:
        return Failure("no_task", f"{path} changed with no task.", f"Undo the change. {afresh}")
    ids = some([task.id for task, _ in claims])
    if fork.contents.get(path) == head.contents.get(path):
        message = f"{path} lacks the change that was approved in task {ids}."
        return Failure("change_missing", message, "Commit that change, or undo it in a task of its own.")
    message = f"The change to {path} is not the one that was approved in task {ids}."
    return Failure("change_differs", message, f"Undo what was edited outside the task. {afresh}")
