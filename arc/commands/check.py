"""`arc check`: was every change on this branch approved? It reads commits, and runs nothing from them."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

import typer

from arc.changes.tree import counts
from arc.commands import Options, project_store, reply, say
from arc.gate.report import report_from_history
from arc.gate.summary import Checked, Failure, summaries
from arc.rules.scope import Patterns, is_reserved
from arc.rules.task import Task
from arc.rules.text import some
from arc.store import ATTRIBUTES, INDEX, Store
from arc.store.state import state_path
from arc.team import soundness
from arc.team.branch import Branch
from arc.team.coverage import Coverage, reopening, starting_over
from arc.team.soundness import Flaw


class Format(StrEnum):
    text = "text"
    markdown = "markdown"


def command(
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="The branch to be merged into. By default origin/HEAD, or main."),
    ] = None,
    format: Annotated[Format, typer.Option(help="`markdown` suits a pull request.")] = Format.text,
) -> None:
    """For CI: was every change committed since the base planned, approved and verified?

    Example: arc check --base origin/main --format markdown
    """

    from arc.gate import summary

    checked = check(project_store(), base)
    if Options.json and (error := summary.refusal(checked)):
        raise error
    if format is Format.markdown and not Options.json:
        say(summary.checked_markdown(checked))
    else:
        reply(checked, summary.checked_text)
    raise typer.Exit(1 if checked["failures"] else 0)


def check(store: Store, base: str | None) -> Checked:
    branch = Branch(store, base)
    audit = _Audit(branch)
    start_over = starting_over(branch, audit.unsound, audit.finished) if audit.unsound else None
    failures = list(audit.failures)
    for flaws in audit.unsound.values():
        failures += [_failure(flaw, start_over or "") for flaw in flaws]
    coverage = Coverage(branch, audit.needs_approval, audit.finished, audit.others, start_over)
    if not audit.lacks_a_record:  # until a record is back, nobody can tell which changes it answers for
        failures += coverage.failures()
    reports = [report_from_history(branch.head, task) for task in audit.finished]
    return {
        "base": branch.name,
        "mode": branch.settings["mode"],
        "files": list(filter(audit.needs_approval, branch.changed)),
        "tasks": summaries(reports, audit.signers),
        "notes": list(audit.notes(coverage.at_work)),
        "failures": failures,
    }


class _Audit:
    """Each task that the branch touched, sorted by what it can answer for."""

    def __init__(self, branch: Branch) -> None:
        self._branch = branch
        self._own_files = {INDEX, ATTRIBUTES, ".arc/.gitignore"}
        self._exempt = Patterns(branch.settings["exempt"])
        self.finished: list[Task] = []
        self.others: list[Task] = []
        self.signers: dict[str, str] = {}
        self.failures: list[Failure] = []
        self.unsound: dict[str, list[Flaw]] = {}
        """The tasks whose record nothing can mend."""
        self.lacks_a_record = False
        for task_id in branch.task_files:
            found = soundness.read_whole(branch, task_id)
            if isinstance(found, Task):
                self._take(found)
            else:
                self._refuse(task_id, found)

    def needs_approval(self, path: str) -> bool:
        is_litter = not counts(path) and not is_reserved(path)
        if path in self._own_files or (is_litter and path not in self._branch.head.contents):
            return False
        return not self._is_exempt(path)

    def notes(self, at_work: set[str]) -> Iterator[str]:
        for task in self.others:
            if task.dropped:
                yield f"Task {task.id} was dropped, and answers for no change."
            elif task.id not in at_work:
                yield f"Task {task.id} is still in {task.phase['name']}, and answers for no change yet."
        if exempt := list(filter(self._is_exempt, self._branch.changed)):
            yield f"Exempt by the base's config: {some(exempt)}"
        if uncommitted := self._branch.tree.uncommitted:
            yield f"Not committed, so not checked: {some(uncommitted)}"

    def _is_exempt(self, path: str) -> bool:
        return not path.startswith(".arc/") and self._exempt(path)

    def _take(self, task: Task) -> None:
        branch = self._branch
        self._own_files.update([state_path(task.id), *soundness.own_artifacts(task)])
        if (flaw := soundness.unsupported(task)) and task.closed:
            self.unsound[task.id] = [flaw]
        elif flaw:
            self.failures.append(_failure(flaw, reopening(task)))
        if task.dropped or not task.closed:
            if flaw:  # it may claim to be done
                self._own_files.add(task.record_path)
            self.others.append(task)
            return
        self.failures += soundness.changed_artifacts(branch, task)
        if not branch.finished_before(task.id):
            self._own_files.add(task.record_path)
            signers, flaws = soundness.judge(branch, task)
            self.signers |= signers
            self.finished.append(task)
            if flaws:
                self.unsound.setdefault(task.id, []).extend(flaws)
        elif soundness.is_only_laid_out_anew(branch, task.record_path):
            self._own_files.add(task.record_path)

    def _refuse(self, task_id: str, flaw: Flaw) -> None:
        self._own_files.update(self._branch.task_files[task_id])
        if hint := soundness.way_to_mend(self._branch, task_id, flaw):
            self.failures.append(_failure(flaw, hint))
            self.lacks_a_record |= not self._branch.finished_before(task_id)
        else:
            self.unsound[task_id] = [flaw]


def _failure(flaw: Flaw, hint: str) -> Failure:
    return {"code": flaw.code, "message": flaw.message, "hint": hint}
