"""What a person must not miss at a gate. An honest, clean task raises none."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from arc.rules.evidence import Evidence, WorkFacts, review_approved, what_failed
from arc.rules.scope import Patterns, step_patterns
from arc.rules.shapes import PLAN, Concern, ConcernCode, Counts, Phase, Review, Trial
from arc.rules.task import Task, added_files
from arc.rules.text import by_folder, count, some, told_counts

# How the usual runners are told to skip a test, or to expect it to fail.
_SKIP = (
    r"(?i:skip|xfail|expectedFailure|[@\[](?:ignore|disabled))"
    r"|\.(?:todo|only)\b|\b(?:xit|xtest|xdescribe|pending)\b"
)


def not_run(task: Task, work: WorkFacts, evidence: Evidence) -> str | None:
    """Why this check of a criterion or a promise passed with too little run, if it did."""
    result, name = evidence.result, evidence.check.name
    if result is None or evidence.outcome != "passed" or not evidence.check.ids or "counts" not in result:
        return None
    counts = result["counts"]
    if not counts["passed"]:
        return f"The check {name} passed, but ran no test ({told_counts(counts)})."
    if not counts["skipped"]:
        return None
    skips = f"The check {name} skips {count(counts['skipped'], 'test')}"
    is_test = Patterns(task.rules["test_files"] if task.rules else [])
    before = _counts_before(evidence)
    if before and not any(map(is_test, work.arrived)):
        return (
            f"{skips}. Before the work it skipped {before['skipped']}."
            if counts["skipped"] > before["skipped"]
            else None
        )
    # With no run to compare with, or with other people's tests pulled in since, the task's own diff must tell.
    diff = work.diff_of([path for path in work.changes.files if is_test(path)])
    added, removed = (
        len(re.findall(rf"(?m)^{sign}(?!{sign}{sign}).*(?:{_SKIP})", diff)) for sign in (r"\+", "-")
    )
    return f"{skips}, and this task marks a test to be skipped." if added > removed else None


def _counts_before(evidence: Evidence) -> Counts | None:
    before = evidence.before
    if before is None or before.get("did_not_load") or not any(before.get("counts", {}).values()):
        return None
    return before["counts"]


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
    def shown(self) -> list[Concern]:
        """The worst first."""
        earlier = [
            _concern(c["code"], f"At the {phase} gate, unseen: {c['text']}") for phase, c in self.earlier
        ]
        return sorted([*self.present, *earlier], key=_rank)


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
        present += (_concern("tests_not_run", why) for one in evidence if (why := not_run(task, work, one)))
        present += [*_of_tests(task, work), *_of_steps(task, work), *_not_seen(work)]
    if review:
        present += _of_review(task, review, trials)
    earlier: list[tuple[str, Concern]] = []
    for phase, concern in task.raised:
        known = [*present, *(other for _, other in earlier)]
        if concern not in known and not task.person_saw(concern) and concern["code"] != "scope_widened":
            earlier.append((phase, concern))
    return Concerns(present, earlier)


def concerns_in_history(task: Task) -> list[Concern]:
    """All that a person accepted on the way, and what no person has seen yet."""
    review, trials = review_approved(task)
    found = list(_of_review(task, review, trials)) if review else []
    for approval in [*(a for a in task.approvals.values() if a["kind"] == "approved"), *task.unattended]:
        found += [concern for concern in approval.get("concerns", []) if concern not in found]
    return sorted(found, key=_rank)


def _of_review(task: Task, review: Review, trials: Sequence[Trial] | None) -> Iterator[Concern]:
    """`trials` is None for a review that was approved before there were breaks."""
    criteria = {criterion["id"]: criterion for criterion in task.plan["criteria"]} if task.plan else {}
    outcomes = {trial["id"]: trial["outcome"] for trial in trials or []}
    for verdict in review["verdicts"]:
        id, criterion = verdict["id"], criteria.get(verdict["id"])
        if not verdict["met"]:
            yield _concern("not_met", f"{id} is not met: {verdict['why']}")
        elif criterion is None or trials is None or outcomes.get(id) == "caught":
            continue
        elif not criterion["check"]:
            yield _concern("unproven", f"{id} has no check, only the agent's word.")
        elif outcomes.get(id) == "survived":
            yield _concern(
                "break_survived", f"The check of {id} still passed with {verdict['break']['file']} broken."
            )
        elif id in outcomes:
            yield _concern("unproven", f"The break of {id} proves nothing: {outcomes[id]}.")
        elif "break" not in verdict and not criterion.get("keeps"):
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
    for one in evidence:
        if one.result and one.fails and not one.was_broken and not failure_is_due:
            # A person who waived it is asked again if this text changes, so it says what fails.
            what = what_failed(one.result)
            before = " It failed before the work too." if one.failed_before else ""
            yield _concern(
                "check_failed", f"The check {one.check.name} {one.outcome}{what and f' ({what})'}.{before}"
            )
        if one.flaky:
            yield _concern("flaky", f"The check {one.check.name} failed and then passed, on the same code.")


def _of_tests(task: Task, work: WorkFacts) -> Iterator[Concern]:
    is_test, named = Patterns(task.rules["test_files"] if task.rules else []), set(step_patterns(task.plan))
    old = [path for path, change in work.changes.files.items() if change["before"] and is_test(path)]
    suspects = [path for path in old if path not in named or not work.changes.files[path]["after"]]
    if not suspects:
        return
    new_names = {counts.renamed_from: path for path, counts in work.compared.items() if counts.renamed_from}
    deleted, lost = [], {}
    for path in suspects:
        now = new_names.get(path, path)
        if not work.changes.files[now]["after"] or not is_test(now):
            deleted.append(path)
        elif now not in named and (removed := work.compared[now].removed):
            lost[now] = removed
    if deleted:
        yield _concern("test_changed", f"A test file was deleted: {_listed(deleted)}.")
    if lost:
        text = f"Tests that no step names lost {count(sum(lost.values()), 'line')}: {_listed(list(lost))}."
        yield _concern("test_changed", text)


def _of_steps(task: Task, work: WorkFacts) -> Iterator[Concern]:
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
