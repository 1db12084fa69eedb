"""For `arc check`: the files of a branch that the finished tasks do not account for."""

from collections.abc import Callable, Iterator, Sequence

from arc.audit import lineage
from arc.audit.commit_files import Snapshot
from arc.audit.rules import Failure
from arc.changes.tree import Tree, counts
from arc.model.records import PLAN, Change
from arc.model.scope import Scope, is_reserved, step_patterns
from arc.model.task import Task
from arc.model.text import some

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
    for old in [path for path in left if path not in fork.contents and path not in head.contents]:
        new = fork.git.renamed(old, fork.commit) if old.isprintable() else None
        if new and not is_reserved(new) and explained(new, [*claims[old], *claims.get(new, [])]):
            left = [path for path in left if path not in (old, new)]

    for path in left:
        if fork.contents.get(path) == head.contents.get(path) and _named_later(path, claims[path], finished):
            continue
        yield _failure(path, claims.get(path, []), others, fork, head)


def _named_later(path: str, claims: Claims, finished: Sequence[Task]) -> bool:
    """Did a later task's plan name the file? Then that may have undone the change before it was ever committed."""
    last = max(task.approvals[PLAN]["timestamp"] for task, _ in claims)
    return any(t.approvals[PLAN]["timestamp"] > last and path in step_patterns(t.plan) for t in finished)


def _between(old: Snapshot, new: Snapshot, path: str) -> Change:
    return {"before": old.contents.get(path), "after": new.contents.get(path)}


def _claims(finished: Sequence[Task]) -> dict[str, Claims]:
    """For each path, its approved changes, in the order in which each was first approved."""
    dated = [
        (
            next(a["timestamp"] for a in task.chain if task.files(a).get(path) == stored),
            path,
            task,
        )
        for task in finished
        for path, stored in task.accepted.items()
        if counts(path)
    ]
    claims: dict[str, Claims] = {}
    for _, path, task in sorted(dated, key=lambda entry: entry[0]):
        claims.setdefault(path, []).append((task, task.accepted[path]))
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
        return Failure(
            "change_missing",
            message,
            "Commit that change. To do without it, finish a task whose plan names the file.",
        )
    message = f"The change to {path} is not the one that was approved in task {ids}."
    return Failure("change_differs", message, f"Undo what was edited outside the task. {afresh}")
