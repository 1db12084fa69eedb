"""A report's files and texts, each with its difference or with the reason why it has none to show."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from arc.changes.git import SUBMODULE
from arc.changes.patch import edits_of
from arc.changes.tree import Tree
from arc.gate.report import ChangedFile, Report
from arc.review.diff import CONTEXT, Row, line_ends, lines_of, rows
from arc.rules import digest, limits
from arc.rules.text import by_folder

MOST_FILES = 150
MOST_ROWS = 8_000
"""Shown at once. The other files are listed, and open when they are asked for."""
_MODES = {"100644": "a plain file", "100755": "an executable", "120000": "a symbolic link"}


@dataclass
class Shown:
    """One file's difference."""

    id: str
    path: str
    before: str | None
    after: str | None
    """Each names one version of it: a file's content, or an artifact's digest."""
    files: Sequence[ChangedFile] = ()
    """The file; all the files, if `path` is a folder; none for an artifact."""
    left_out: bool = False
    texts: tuple[str, str] | None = None
    remarks: list[str] = field(default_factory=list)
    rows: Sequence[Row] = ()
    fresh: Collection[int] = ()
    """The numbers of the lines that were written since the work was sent back."""


class Diffs(NamedTuple):
    texts: dict[str, Shown]
    """The gate's artifact, against the versions that were `approved` and `sent back`."""
    since: list[Shown]
    out_of_scope: list[Shown]
    changes: list[Shown]
    approved: list[Shown]

    @property
    def ids(self) -> dict[str, str]:
        """Where each changed file is on the page."""
        listed = (*self.out_of_scope, *self.changes, *self.approved)
        return {file.path: shown.id for shown in listed for file in shown.files}


def for_the_page(tree: Tree, report: Report, opened: Collection[str]) -> Diffs:
    def listed(files: Sequence[ChangedFile], kind: str = "file") -> list[Shown]:
        return list(_listed({file.path: file for file in files}, kind, opened))

    in_scope = [file for file in report.files if not file.out_of_scope]
    is_live = not report.task.closed and not report.obstacle
    diffs = Diffs(
        texts=dict(_revisions(report)),
        since=listed(report.since_sent_back, "since"),
        out_of_scope=listed([file for file in report.files if file.out_of_scope]),
        changes=listed([file for file in in_scope if not (is_live and file.approved)]),
        approved=listed([file for file in in_scope if is_live and file.approved]),
    )
    files = [*diffs.since, *diffs.out_of_scope, *diffs.changes, *diffs.approved]
    _leave_out_the_largest(files, opened)
    _read(tree, [shown for shown in files if not shown.left_out])
    _compare([*diffs.texts.values(), *files], opened)
    return diffs


def _revisions(report: Report) -> Iterator[tuple[str, Shown]]:
    for document in report.documents:
        for verb, text in document.earlier.items():
            texts = (text, document.text)
            before, after = map(digest.of_text, texts)
            yield verb, Shown(f"text-{verb.replace(' ', '-')}", document.path, before, after, texts=texts)


def _listed(
    files: Mapping[str, ChangedFile], kind: str, opened: Collection[str], below: str = ""
) -> Iterator[Shown]:
    """A long list goes by folder."""
    for name, paths in by_folder([path.removeprefix(below) for path in files], MOST_FILES).items():
        inside = {below + path: files[below + path] for path in paths}
        id = f"{kind}-{digest.of_text(below + name)[:12]}"
        if paths == [name]:
            file = inside[below + name]
            before = file.renamed_content or file.to_approve["before"]
            yield Shown(id, file.path, before, file.to_approve["after"], [file])
        elif id in opened:
            yield from _listed(inside, kind, opened, below + name)
        else:
            yield Shown(id, below + name, None, None, list(inside.values()), left_out=True)


def _leave_out_the_largest(files: Sequence[Shown], opened: Collection[str]) -> None:
    """So that one generated file crowds out no other."""
    unasked = [shown for shown in files if not shown.left_out and shown.id not in opened]
    room = MOST_ROWS
    for number, shown in enumerate(
        sorted(unasked, key=lambda shown: (shown.files[0].approved, _size(shown)))
    ):
        room -= _size(shown)
        shown.left_out = room < 0 or number >= MOST_FILES


def _size(shown: Shown) -> int:
    return (shown.files[0].added or 0) + (shown.files[0].removed or 0) + 2 * CONTEXT


def _read(tree: Tree, files: Sequence[Shown]) -> None:
    contents = tree.read_all((shown.path, side) for shown in files for side in (shown.before, shown.after))
    for shown in files:
        before, after = (contents.get(side) if side else b"" for side in (shown.before, shown.after))
        old_mode, new_mode = ((side or "")[:6] for side in (shown.before, shown.after))
        if SUBMODULE in (old_mode, new_mode):
            shown.remarks.append("A submodule. Look at it with `git diff --submodule=diff`.")
            continue
        if new_mode and new_mode != (old_mode or "100644"):
            shown.remarks.append(f"It is now {_MODES.get(new_mode, new_mode)}.")
        if before is None or after is None:
            size = limits.PATCHED_FILE_BYTES // 2**20
            shown.remarks.append(f"Not shown: it is over {size} MB, or this version is not in the project.")
        elif b"\0" in before or b"\0" in after:
            shown.remarks.append(f"A binary file: {len(before):,} → {len(after):,} bytes.")
        else:
            shown.texts = (before.decode(errors="surrogateescape"), after.decode(errors="surrogateescape"))
            shown.remarks += _invisible(*shown.texts)


def _invisible(before: str, after: str) -> Iterator[str]:
    """What the rows cannot show."""
    if not before and not after:
        yield "It is empty."
    if not before or not after:
        return
    if before.startswith("\ufeff") != after.startswith("\ufeff"):
        yield "It now has no BOM." if before.startswith("\ufeff") else "It now starts with a BOM."
    if line_ends(before) != line_ends(after):
        yield f"It now has {line_ends(after)} line ends."
    if before.endswith("\n") != after.endswith("\n"):
        yield "It now has a final line break." if after.endswith("\n") else "It now has no final line break."


def _compare(every: Sequence[Shown], opened: Collection[str]) -> None:
    """What changed since the last rejection comes first, so that the later diffs can mark those lines."""
    compared = [(one, (lines_of(one.texts[0]), lines_of(one.texts[1]))) for one in every if one.texts]
    fresh: dict[str, set[int]] = {}
    for (shown, pair), edits in zip(compared, edits_of([pair for _, pair in compared]), strict=True):
        shown.fresh = fresh.get(shown.path, ())
        wanted = range(len(pair[1]) + 1) if shown.id in opened else shown.fresh
        shown.rows = list(rows(shown.path, pair, edits, wanted))
        if shown.id.startswith("since"):
            fresh[shown.path] = {line + 1 for edit in edits for line in edit.new}
