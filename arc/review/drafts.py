"""What a person has written and not yet sent. It lasts until a decision on the page sends it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ValidationError

from arc.changes.patch import edits_of, follow
from arc.changes.tree import Tree
from arc.gate.report import Report
from arc.review.diff import lines_of
from arc.rules import digest
from arc.rules.shapes import Criterion, Step
from arc.rules.task import kept_text
from arc.rules.text import flat, printable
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
    fields: dict[str, str] = {}
    """The reason, the waiver and the answers, by the names of their inputs."""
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
    known = {printable(name): f.path for f in report.files for name in (f.renamed_from, f.path) if name}
    path = known.get(comment.name, comment.name)
    document = next((d for d in report.documents if d.path == path), None)
    version = digest.of_text(document.text) if document else tree.files.get(path)
    comment.name = printable(path)
    if comment.on == "file":
        comment.outdated = bool(comment.version) and not version
        return
    if comment.version == version:
        comment.outdated = comment.on == "removed line"
        return
    if document:
        old, new = lines_of(kept_text(report.task.state, comment.version) or "", document.text)
    else:
        contents = (tree.read(path, content) or b"" for content in (comment.version, version))
        old, new = lines_of(*(content.decode(errors="surrogateescape") for content in contents))
    if comment.line <= len(old):
        line = follow(comment.line, edits_of([(old, new)])[0])
    else:  # a version from the middle of the work is kept nowhere
        same = [number for number, text in enumerate(new, 1) if flat(text) == comment.quote]
        line = same[0] if len(same) == 1 else None
    if comment.on == "removed line":
        comment.outdated = line is not None
    elif line and version:
        comment.line, comment.version, comment.outdated = line, version, False
    else:
        comment.outdated = True
