"""What a person must not miss at a gate. An honest, clean task raises none."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from arc.rules.evidence import (
    NOT_RUN,
    Evidence,
    WorkFacts,
    failed_count,
    fails_as,
    finds_no_test,
    is_outdated,
)
from arc.rules.scope import Patterns
from arc.rules.shapes import PLAN, Concern, ConcernCode, Phase, Result, Review, Trial
from arc.rules.task import Task, added_files
from arc.rules.text import by_folder, count, some, told_counts

_MOST_FOLDERS = 6
_LOOKS_GENERATED = 50  # files


class Concerns(NamedTuple):
    present: list[Concern]
    earlier: list[tuple[str, Concern]]
    """Raised at gates that no person saw, each with its phase."""

    @property
    def every(self) -> list[Concern]:
        return [*self.present, *(concern for _, concern in self.earlier)]

    @property
    def accepted(self) -> list[Concern]:
        """As a person's approval keeps them."""
        gone: list[Concern] = [{**concern, "gone": True} for _, concern in self.earlier]
        return [*self.present, *gone]

    @property
    def shown(self) -> list[Concern]:
        """The worst first."""
        earlier = [
            _concern(c["code"], f"At the {phase} gate, unseen: {c['text']}") for phase, c in self.earlier
        ]
        return sorted([*(_concern(c["code"], c["text"]) for c in self.present), *earlier], key=_rank)


def concerns_at(
    task: Task,
    gate: Phase,
    work: WorkFacts,
    evidence: Sequence[Evidence] | None,
    review: Review | None,
    trials: Sequence[Trial] | None,
) -> Concerns:
    """`evidence` is None at a gate that does not judge the code."""
    present = [*_out_of_scope(work), *_widened(task)]
    if evidence is not None:
        present += _of_checks(evidence, failure_is_due="failing_check" in gate["requires"])
        present += [*_of_old_tests(task, work, evidence), *_of_steps(task, gate, work), *_not_seen(work)]
    if review:
        present += of_review(task, review, trials)
    earlier: list[tuple[str, Concern]] = []
    for phase, concern in task.raised:
        known = [*present, *(other for _, other in earlier)]
        if concern not in known and not task.person_saw(concern) and concern["code"] != "scope_widened":
            earlier.append((phase, concern))
    return Concerns(present, earlier)


def concerns_in_history(task: Task) -> list[Concern]:
    """Each that a person accepted, worded as such, and those that no person has seen yet."""
    found: dict[str, Concern] = {}
    for approval in [*(a for a in task.approvals.values() if a["kind"] == "approved"), *task.unattended]:
        for concern in approval.get("concerns", []):
            lead = (
                "Gone by"
                if concern.get("gone")
                else "Accepted at"
                if approval["kind"] == "approved"
                else "Unseen at"
            )
            told = _concern(concern["code"], f"{lead} the {approval['phase']} gate: {concern['text']}")
            if approval["kind"] == "approved" or not task.person_saw(concern):
                found.setdefault(concern["text"], told)
    return sorted(found.values(), key=_rank)


def of_review(task: Task, review: Review, trials: Sequence[Trial] | None) -> Iterator[Concern]:
    """`trials` is None if no break was to be tried. That a criterion has no check, the plan's gate showed."""
    criteria = {criterion["id"]: criterion for criterion in task.plan["criteria"]} if task.plan else {}
    outcomes = {trial["id"]: trial["outcome"] for trial in trials or []}
    was_seen_to_fail = any("tests" in approval for approval in task.approvals.values())
    for verdict in review["verdicts"]:
        id, criterion = verdict["id"], criteria.get(verdict["id"])
        if not verdict["met"]:
            yield _concern("not_met", f"{id} is not met: {verdict['why']}")
        elif not criterion or not criterion["check"] or trials is None or outcomes.get(id) == "caught":
            continue
        elif outcomes.get(id) == "survived":
            yield _concern(
                "break_survived", f"The check of {id} still passed with {verdict['break']['file']} broken."
            )
        elif id in outcomes:
            yield _concern("unproven", f"The break of {id} proves nothing: {outcomes[id]}.")
        elif "break" not in verdict and not criterion.get("keeps") and not was_seen_to_fail:
            yield _concern("unproven", f"{id} has no break to show that its check can fail.")
    yield from (_concern("open_finding", f"Not mended: {finding}") for finding in review["open_findings"])


def _concern(code: ConcernCode, text: str) -> Concern:
    return {"code": code, "text": text}


def _rank(concern: Concern) -> int:
    order = get_args(ConcernCode)
    return order.index(concern["code"]) if concern["code"] in order else 0


def _listed(paths: Sequence[str]) -> str:
    groups = by_folder(paths, _MOST_FOLDERS)
    return some(
        [
            name if inside == [name] else f"{name} ({count(len(inside), 'file')})"
            for name, inside in groups.items()
        ]
    )


def _out_of_scope(work: WorkFacts) -> Iterator[Concern]:
    if paths := work.changes.out_of_scope:
        advice = (
            " If these are generated, add their folder to .gitignore." if paths[_LOOKS_GENERATED:] else ""
        )
        yield _concern("out_of_scope", f"Out of scope: {_listed(paths)}.{advice}")


def _widened(task: Task) -> Iterator[Concern]:
    widenings = [approval for approval in task.unattended if approval.get("widens")]
    decided = [a for a in task.chain if a["phase"] == PLAN and a not in widenings]
    if widenings and decided:
        added = added_files(decided[-1]["plan"], widenings[-1]["plan"])
        yield _concern("scope_widened", f"The agent added to the plan: {some(added, 20)}.")


def _not_seen(work: WorkFacts) -> Iterator[Concern]:
    if paths := work.changes.hidden:
        text = f"Git does not show {_listed(paths)}, so neither this gate nor a commit has it. Is it ignored?"
        yield _concern("not_seen", text)


def _of_checks(evidence: Sequence[Evidence], *, failure_is_due: bool) -> Iterator[Concern]:
    """A concern is committed, so it quotes nothing that a check printed."""
    for one in evidence:
        name = one.check.name
        if one.result and one.fails and not one.was_broken and not failure_is_due:
            before = " It failed before the work too." if one.failed_before else ""
            yield _of_failures("check_failed", f"The check {name} {one.outcome}.{before}", one.result)
        if one.flaky:
            yield _concern("flaky", f"The check {name} failed and then passed, on the same code.")


def _of_old_tests(task: Task, work: WorkFacts, evidence: Sequence[Evidence]) -> Iterator[Concern]:
    may_be_fewer = any(map(is_outdated(task), work.changes.files))
    told: set[str] = set()  # several checks may run the same test
    for one in evidence:
        now, before, name = one.result, one.before, one.check.name
        if now and one.old_tests and old_tests_fail(one):
            outcome = "could not be run" if one.old_tests["exit"] == NOT_RUN else "fail on the new code"
            text = f"The work changed the tests of {name}, and the old ones {outcome}."
            failed = one.old_tests.get("failed", [])
            if not (failed_count(one.old_tests) and failed and told.issuperset(failed)):
                yield _of_failures("test_changed", text, one.old_tests)
            told.update(failed)
        elif not now or one.fails:
            continue
        elif one.check.ids and finds_no_test(now):
            yield _concern(
                "tests_not_run", f"The check {name} passed, but ran no test ({told_counts(now['counts'])})."
            )
        elif before and not before.get("did_not_load") and not may_be_fewer:
            # The old tests' count shows a change of settings, and this one's shows a check that was emptied.
            ran = _tests_run(one.old_tests or now) if _tests_run(now) else 0
            if ran < _tests_run(before):
                text = (
                    f"The check {name} ran {count(_tests_run(before), 'test')} before, and now {ran} of them."
                )
                yield _concern("tests_not_run", text)


def old_tests_fail(evidence: Evidence) -> bool:
    old, now, before = evidence.old_tests, evidence.result, evidence.before
    if old is None or now is None or old["exit"] == 0 or fails_as(old, now):
        return False
    if "counts" in now and "counts" not in old and fails_as(old, before):
        return False  # it never came to the tests, as when the work mends the lint that runs first
    had_none = (before and before.get("did_not_load")) or (
        before is None and "counts" in old and not _tests_run(old)
    )
    return not (old.get("did_not_load") and had_none)  # a check that selects only new tests has no old ones


def _tests_run(result: Result) -> int:
    return result["counts"]["passed"] + failed_count(result) if "counts" in result else 0


def _of_failures(code: ConcernCode, text: str, result: Result) -> Concern:
    return {"code": code, "text": text, "about": result.get("failed") or [str(failed_count(result))]}


def _of_steps(task: Task, gate: Phase, work: WorkFacts) -> Iterator[Concern]:
    if task.amends:  # its steps are those of the task that it amends
        return
    done, changed = task.done_steps, [*work.changes.files, *work.changes.hidden]
    steps = [step for step in task.plan["steps"] if step["id"] in done] if task.plan and work.tree.git else []
    known = set(changed)
    idle = [
        s["id"] for s in steps if known.isdisjoint(s["files"]) and not any(map(Patterns(s["files"]), changed))
    ]
    if idle:
        yield _concern("nothing_changed", f"Marked done, with none of its files changed: {some(idle, 20)}.")
    elif gate is task.last_phase and work.tree.git and not changed:
        yield _concern("nothing_changed", "The task changed no file.")
