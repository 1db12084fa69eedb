"""The changed files of a gate report, and how much of each a person has seen."""

from collections.abc import Sequence

from arc.changes import diffs
from arc.changes.tree import Tree
from arc.gate.gate import Gate
from arc.model.events import Drafted, Rejected
from arc.model.records import Change, Files
from arc.model.report import ChangedFile
from arc.model.task import Task


def changed_files(gate: Gate) -> list[ChangedFile]:
    task, changes, tree = gate.task, gate.code.changes, gate.code.tree
    approved, out_of_scope = _approved_by_a_person(task), set(changes.out_of_scope)
    edited = {
        path: seen["after"]
        for path, seen in approved.items()
        if (now := changes.files.get(path))
        and now["before"] == seen["before"]
        and now["after"] != seen["after"]
    }
    kept = tree.read_all(edited.items())
    files: dict[str, ChangedFile] = {}
    for path, change in changes.files.items():
        files[path] = ChangedFile(path, change, path in out_of_scope, approved.get(path) == change)
        if path in edited and (edited[path] is None or edited[path] in kept):
            files[path] = files[path]._replace(new_part={"before": edited[path], "after": change["after"]})
    for path in out_of_scope - files.keys():
        files[path] = ChangedFile(path, _reversed(task.accepted[path]), out_of_scope=True)
    for path, change in _taken_back(gate, approved).items():
        files.setdefault(path, ChangedFile(path, change, new_part=change))
    return compared(tree, list(files.values()))


def since_sent_back(gate: Gate) -> list[ChangedFile]:
    submission = last_sent_back(gate.task, gate.name)[0]
    if submission is None or not gate.judges_code:
        return []
    seen = gate.task.files(submission)
    changes = _taken_back(gate, seen)
    for path, change in gate.code.changes.files.items():
        then = seen[path]["after"] if path in seen else change["before"]
        if then != change["after"]:
            changes[path] = {"before": then, "after": change["after"]}
    return compared(gate.code.tree, [ChangedFile(path, change) for path, change in changes.items()])


def compared(tree: Tree, files: Sequence[ChangedFile]) -> list[ChangedFile]:
    """With git's line counts, and one entry for the two names of a renamed file."""
    by_path = {file.path: file for file in files}
    counts = diffs.compare(tree, {file.path: file.to_approve for file in files if not file.approved})
    counts |= diffs.compare(tree, {file.path: file.change for file in files if file.approved})
    result = []
    for path in sorted(counts):
        file = by_path[path]._replace(**counts[path]._asdict())
        if file.renamed_from:
            old = by_path[file.renamed_from]
            out_of_scope = file.out_of_scope or old.out_of_scope
            file = file._replace(renamed_content=old.to_approve["before"], out_of_scope=out_of_scope)
        result.append(file)
    return result


def recorded_files(task: Task) -> list[ChangedFile]:
    out_of_scope = {path for approval in task.chain for path in approval.get("out_of_scope", [])}
    return [ChangedFile(path, change, path in out_of_scope, True) for path, change in task.recorded.items()]


def last_sent_back(task: Task, phase: str) -> tuple[Drafted | None, Rejected | None]:
    """The last submission that was sent back since this gate was passed, and its rejection."""
    found: tuple[Drafted | None, Rejected | None] = (None, None)
    submission = None
    for event in task.events:
        if event["kind"] == "other" or event["phase"] != phase:
            continue
        if event["kind"] == "drafted":
            submission = event
        elif event["kind"] == "rejected":
            found = (submission, event)
        elif event["kind"] in ("approved", "passed"):
            found = (None, None)
    return found


def _approved_by_a_person(task: Task) -> Files:
    approved: Files = {}
    for approval in task.chain:
        if approval["kind"] == "approved" and "carried" in approval:  # it showed only what was out of scope
            files = task.files(approval)
            approved |= {path: files[path] for path in approval.get("out_of_scope", []) if path in files}
        elif approval["kind"] == "approved":
            approved = dict(task.files(approval))
    return approved


def _taken_back(gate: Gate, seen: Files) -> Files:
    """The changes that a person saw, and whose files are again as they were before the task."""
    gone = seen.keys() - gate.code.changes.files.keys()
    return {p: _reversed(seen[p]) for p in gone if gate.code.tree.files.get(p) == seen[p]["before"]}


def _reversed(change: Change) -> Change:
    """An approved change that was undone is itself a change."""
    return {"before": change["after"], "after": change["before"]}
