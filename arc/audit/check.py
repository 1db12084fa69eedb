"""`arc check`: was every change on this branch approved? It reads commits, and runs nothing from them."""

from collections.abc import Iterator

from arc.audit import approvals, hints, records, rules
from arc.audit.branch import Branch
from arc.audit.coverage import Coverage
from arc.audit.rules import Flaw
from arc.audit.summary import summaries
from arc.changes.tree import counts
from arc.gate import report
from arc.model.checked import Checked, Failure
from arc.model.patterns import Patterns
from arc.model.scope import is_reserved
from arc.model.task import Task
from arc.model.text import some
from arc.storage.store import ATTRIBUTES, INDEX, Store, state_path


def check(store: Store, base: str | None) -> Checked:
    branch = Branch(store, base)
    audit = _Audit(branch)
    start_over = hints.start_over(branch, audit.unsound, audit.finished) if audit.unsound else None
    failures = list(audit.failures)
    for flaws in audit.unsound.values():
        failures += [_failure(flaw, start_over or "") for flaw in flaws]
    coverage = Coverage(branch, audit.needs_approval, audit.finished, audit.others, start_over)
    if not audit.lacks_a_record:  # until a record is back, nobody can tell which changes it answers for
        failures += coverage.failures()
    reports = [report.from_the_record(branch.head, task) for task in audit.finished]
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
            found = records.read(branch, task_id)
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
        self._own_files.update([state_path(task.id), *rules.own_artifacts(task)])
        if (flaw := rules.unsupported(task)) and task.closed:
            self.unsound[task.id] = [flaw]
        elif flaw:
            self.failures.append(_failure(flaw, hints.reopen(task)))
        if task.dropped or not task.closed:
            if flaw:  # it may claim to be done
                self._own_files.add(task.record_path)
            self.others.append(task)
            return
        self.failures += records.changed_artifacts(branch, task)
        if not branch.finished_before(task.id):
            self._own_files.add(task.record_path)
            signers, flaws = approvals.judge(branch, task)
            self.signers |= signers
            self.finished.append(task)
            if flaws:
                self.unsound.setdefault(task.id, []).extend(flaws)
        elif records.is_only_laid_out_anew(branch, task.record_path):
            self._own_files.add(task.record_path)

    def _refuse(self, task_id: str, flaw: Flaw) -> None:
        self._own_files.update(self._branch.task_files[task_id])
        if hint := records.way_to_mend(self._branch, task_id, flaw):
            self.failures.append(_failure(flaw, hint))
            self.lacks_a_record |= not self._branch.finished_before(task_id)
        else:
            self.unsound[task_id] = [flaw]


def _failure(flaw: Flaw, hint: str) -> Failure:
    return {"code": flaw.code, "message": flaw.message, "hint": hint}
