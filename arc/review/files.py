"""A report's files and texts, each with its difference or with the reason why it has none to show."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from arc.changes.git import SUBMODULE
from arc.changes.patch import Edit, TextLines, edits_of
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

    def is_among(self, names: Collection[str]) -> bool:
        """A new file that was renamed is known only by its content."""
        return self.id in names or self.after in names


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


def for_the_page(tree: Tree, report: Report, opened: Collection[str], reading: Collection[str]) -> Diffs:
    """The reader asked to see the `opened` files and folders whole, and has those of `reading` in sight."""
    wanted = {*opened, *reading}

    def listed(files: Sequence[ChangedFile], kind: str = "file") -> list[Shown]:
        return list(_listed({file.path: _of_file(file, kind) for file in files}, kind, wanted))

    in_scope = [file for file in report.files if not file.out_of_scope]
    is_live = not report.task.closed and not report.obstacle
    diffs = Diffs(
        texts=dict(_revisions(report)),
        since=listed(report.since_sent_back, "since"),
        out_of_scope=listed([file for file in report.files if file.out_of_scope]),
        changes=listed([file for file in in_scope if not (is_live and file.approved)]),
        approved=listed([file for file in in_scope if is_live and file.approved]),
    )
    whole_change = [*diffs.out_of_scope, *diffs.changes, *diffs.approved]
    _leave_out_the_largest([shown for shown in diffs.since + whole_change if shown.id not in opened], wanted)
    _read(tree, [shown for shown in diffs.since + whole_change if not shown.left_out])
    _mark_fresh_lines(tree, report, {shown.path: shown for shown in whole_change if shown.texts})
    for shown, lines, edits in _compared([*diffs.texts.values(), *diffs.since, *whole_change]):
        numbers = range(len(lines[1]) + 1) if shown.id in opened else shown.fresh
        shown.rows = list(rows(shown.path, lines, edits, numbers))
    return diffs


def _revisions(report: Report) -> Iterator[tuple[str, Shown]]:
    for document in report.documents:
        for verb, text in document.earlier.items():
            texts = (text, document.text)
            before, after = map(digest.of_text, texts)
            yield verb, Shown(f"text-{verb.replace(' ', '-')}", document.path, before, after, texts=texts)


def _of_file(file: ChangedFile, kind: str) -> Shown:
    """Its id outlasts a rename."""
    before, after = file.renamed_content or file.to_approve["before"], file.to_approve["after"]
    return Shown(_id(kind, file.renamed_from or file.path), file.path, before, after, [file])


def _id(kind: str, path: str) -> str:
    return f"{kind}-{digest.of_text(path)[:12]}"


def _listed(
    files: Mapping[str, Shown], kind: str, wanted: Collection[str], below: str = ""
) -> Iterator[Shown]:
    """A long list goes by folder."""
    for name, paths in by_folder([path.removeprefix(below) for path in files], MOST_FILES).items():
        inside, id = {below + path: files[below + path] for path in paths}, _id(kind, below + name)
        if paths == [name]:
            yield inside[below + name]
        elif id in wanted or any(shown.is_among(wanted) for shown in inside.values()):
            yield from _listed(inside, kind, wanted, below + name)
        else:
            yield Shown(id, below + name, None, None, [s.files[0] for s in inside.values()], left_out=True)


def _leave_out_the_largest(files: Sequence[Shown], wanted: Collection[str]) -> None:
    """So that one generated file crowds out no other."""
    in_turn = sorted((s for s in files if not s.left_out), key=lambda s: (s.files[0].approved, _size(s)))
    room = MOST_ROWS
    for number, shown in enumerate(in_turn):
        room -= _size(shown)
        shown.left_out = (room < 0 or number >= MOST_FILES) and not shown.is_among(wanted)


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


def _mark_fresh_lines(tree: Tree, report: Report, by_path: Mapping[str, Shown]) -> None:
    redone = [_of_file(file, "since") for file in report.since_sent_back if file.path in by_path]
    _read(tree, redone)
    for shown, _, edits in _compared(redone):
        by_path[shown.path].fresh = {line + 1 for edit in edits for line in edit.new}


def _compared(files: Sequence[Shown]) -> Iterator[tuple[Shown, tuple[TextLines, TextLines], list[Edit]]]:
    pairs = [lines_of(*shown.texts or ("", "")) for shown in files]
    return zip(files, pairs, edits_of(pairs), strict=True)
