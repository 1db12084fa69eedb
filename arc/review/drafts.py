"""What a person has written and not yet sent. It lasts until a decision on the page sends it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ValidationError

from arc.changes.patch import TextLines, edits_of, follow
from arc.changes.tree import Tree
from arc.gate.report import Report
from arc.review.diff import lines_of
from arc.rules import digest
from arc.rules.shapes import Criterion, Step
from arc.rules.task import kept_text
from arc.store import LOCAL, Store, tasks

_PATH = LOCAL + "/drafts/{}.json"


class Comment(BaseModel):
    on: Literal["file", "line", "removed line", "step", "criterion"]
    name: str
    """A path, or the id of a step or a criterion."""
    line: int = 0
    version: str = ""
    """Of what it was written on: a file's content, or the digest of a text."""
    quote: str = ""
    text: str
    outdated: bool = False


class Draft(BaseModel):
    reason: str = ""
    comments: list[Comment] = []


def save(store: Store, name: str, draft: Draft) -> None:
    store.save(_PATH.format(tasks.named(store, name).id), draft.model_dump_json(), durable=False)


def load(store: Store, tree: Tree, report: Report) -> Draft:
    """Each comment is moved to where its subject now is, or is marked as outdated."""
    try:
        draft = Draft.model_validate(store.read_own(_PATH.format(report.task.id)))
    except ValidationError:
        return Draft()
    for comment in draft.comments:
        if report.plan and comment.on == "step":
            _follow_item(comment, report.plan["steps"])
        elif report.plan and comment.on == "criterion":
            _follow_item(comment, report.plan["criteria"])
        else:
            _follow_in_file(comment, tree, report)
    return draft


def _follow_item(comment: Comment, items: Sequence[Step | Criterion]) -> None:
    same = [item["id"] for item in items if digest.of_text(item["text"]) == comment.version]
    comment.outdated = not same
    if same and comment.name not in same:
        comment.name = same[0]


def _follow_in_file(comment: Comment, tree: Tree, report: Report) -> None:
    comment.name = next((f.path for f in report.files if f.renamed_from == comment.name), comment.name)
    document = next((d for d in report.documents if d.path == comment.name), None)
    version = digest.of_text(document.text) if document else tree.files.get(comment.name)
    if comment.on == "file" or comment.version == version:
        comment.outdated = comment.on == "removed line"
        return
    if document:
        old, new = _lines(kept_text(report.task.state, comment.version)), _lines(document.text)
    else:
        old, new = (_lines(tree.read(comment.name, content)) for content in (comment.version, version))
    line = follow(comment.line, edits_of([(old, new)])[0]) if comment.line <= len(old) else None
    if comment.on == "removed line":
        comment.outdated = line is not None
    elif line and version:
        comment.line, comment.version, comment.outdated = line, version, False
    else:
        comment.outdated = True


def _lines(content: str | bytes | None) -> TextLines:
    return lines_of(content.decode(errors="surrogateescape") if isinstance(content, bytes) else content or "")
