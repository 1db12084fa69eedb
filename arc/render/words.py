"""Phrases that every rendering shares, so that the terminal, the page and the record say the same."""

from collections.abc import Sequence

from arc.model.events import Concern, Trial
from arc.model.evidence import Evidence
from arc.model.report import ChangedFile, Undone
from arc.model.text import count, some, told_counts

_MOST_CHARACTERS = 70


def tests_of(evidence: Evidence) -> str:
    """What the runner said of its tests."""
    if evidence.result is None:
        return ""
    if "counts" in evidence.result:
        return told_counts(evidence.result["counts"])
    return evidence.result.get("last_line", "")


def remarks_on(evidence: Evidence) -> str:
    remarks = [tests_of(evidence)]
    if evidence.fails and evidence.failed_before:
        remarks.append("failed before the work too")
    if evidence.fails and evidence.waived:
        remarks.append("waived")
    return "; ".join(filter(None, remarks))


def break_of(trial: Trial) -> str:
    change = trial["change"]
    return f"{change['file']}: {_short(change['old'])} → {_short(change['new']) or '(nothing)'}"


def name_of(file: ChangedFile) -> str:
    return f"{file.renamed_from} => {file.path}" if file.renamed_from else file.path


def lines_of(files: Sequence[ChangedFile]) -> str:
    counted = [file for file in files if file.added is not None]
    added, removed = sum(f.added or 0 for f in counted), sum(f.removed or 0 for f in counted)
    return f"+{added} −{removed}" if counted else ""


def concerns_in_a_line(concerns: Sequence[Concern]) -> str:
    kinds = dict.fromkeys(concern["code"].replace("_", " ") for concern in concerns)
    return f"{count(len(concerns), 'concern')}: {', '.join(kinds)}." if concerns else ""


def undoing(undone: Undone) -> str:
    parts = [f"the approval of {some(undone.approvals)}"] if undone.approvals else []
    parts += [f"the finished steps {some(undone.steps, 20)}"] if undone.steps else []
    return f"Approving this undoes {' and '.join(parts)}." if parts else "Approving this undoes nothing."


def _short(text: str) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= _MOST_CHARACTERS else flat[: _MOST_CHARACTERS - 1] + "…"
