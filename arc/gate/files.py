"""The changed files of a gate report, and how much of each a person has seen."""

from arc.changes import diffs
from arc.gate.gate import Gate
from arc.model.events import Drafted, Rejected
from arc.model.records import Change, Files
from arc.model.report import ChangedFile
from arc.model.task import Task


def changed_files(gate: Gate) -> list[ChangedFile]:
    task, changes, tree = gate.task, gate.code.changes, gate.code.tree
    approved, out_of_scope = _approved_by_a_person(task), set(changes.out_of_scope)
    sent_back = last_sent_back(task, gate.name)[0]
    decided = task.files(sent_back) if sent_back and gate.judges_code else approved
    files: dict[str, ChangedFile] = {}
    for path, change in changes.files.items():
        seen = approved.get(path)
        file = ChangedFile(path, change, path in out_of_scope, seen == change, earlier=decided.get(path))
        if (
            seen
            and seen != change
            and seen["before"] == change["before"]
            and tree.read(path, seen["after"]) is not None
        ):
            file = file._replace(new_part={"before": seen["after"], "after": change["after"]})
        files[path] = file
    for path in out_of_scope - files.keys():
        files[path] = ChangedFile(path, _reversed(task.accepted[path]), out_of_scope=True)

    counts = diffs.compare(tree, {path: file.to_approve for path, file in files.items() if not file.approved})
    counts |= diffs.compare(tree, {path: file.change for path, file in files.items() if file.approved})
    return [files[path]._replace(**counts[path]._asdict()) for path in sorted(counts)]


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


def _reversed(change: Change) -> Change:
    """An approved change that was undone is itself a change."""
    return {"before": change["after"], "after": change["before"]}
