"""A gate report in words: for a terminal, a chat or a dialog, and the phrases that the page shares with them."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from arc.gate.report import ChangedFile, Quote, Report, Undone
from arc.rules.evidence import Evidence, break_of
from arc.rules.scope import Scope, step_patterns
from arc.rules.shapes import PLAN, Choice, Concern, Plan
from arc.rules.text import by_folder, count, printable, some, told_counts

Tone = Literal["title", "heading", "plain", "quiet", "good", "warn", "bad"]
THROUGH_DONE = (
    "The later gates then pass unless a concern comes up, and so do follow-ups in scope until it is merged."
)
_MOST_FILES = 15
_MOST_PROMISES = 6
_MOST_QUOTED_LINES = 20
_OUTPUT_LINES = 4


class Line(NamedTuple):
    tone: Tone
    text: str


def summary(report: Report) -> list[Line]:
    """The worst first."""
    task = report.task
    lines = [Line("title", f"{task.state['title']} ({task.id}): the {report.gate} gate")]
    if path := task.state["artifacts"].get(report.gate):
        lines.append(Line("quiet", f"{path} (`arc show {task.id}` renders it)"))
    lines += _part("Concerns", (Line("bad", f"! {concern['text']}") for concern in report.concerns))
    lines += _part("Not met", _unmet(report))
    lines += _part("Changed since you approved it", _amendment(report))
    lines += _part(
        "Your choices (approving takes the advice, unless you choose)", choice_lines(report.choices)
    )
    if report.quote and not report.undone:
        lines += _quoted(report.quote)
    if report.risks and report.risks != report.quote and report.is_plan_gate and not report.undone:
        lines += _quoted(report.risks)
    if report.is_plan_gate and report.plan:
        lines += _plan(report, report.plan)
    if report.covers_code:
        lines += _part("Changed files", _files_in_scope(report))
        lines += _part("Evidence", _evidence(report))
    if report.review_is_new:
        lines += _part("Verdicts, in the agent's words", _verdicts(report))
        lines += _quoted(report.findings) if report.findings else []
    out_of_scope = [file for file in report.files if file.out_of_scope]
    lines += _part("Out of scope (approving accepts these)", _files(out_of_scope, "bad"))
    lines += _part("Notes", (Line("warn", note) for note in report.notes))
    # A line break in the agent's text must not start what looks like a line of the engine's.
    return [Line(tone, printable(text).replace("\n", "\n      ⏎ ")) for tone, text in lines]


def summary_text(report: Report) -> str:
    return "\n".join(line.text for line in summary(report))


def grant_hint(report: Report, command: str) -> str:
    """How to approve ahead, where that would save a gate. `command` approves in the reader's channel."""
    if not report.decision or not report.decision.through:
        return ""
    return f"To walk away: {command} --through done. {THROUGH_DONE}"


def choice_lines(choices: Sequence[Choice]) -> Iterator[Line]:
    for choice in choices:
        question, *details = choice["ask"].split("\n")
        yield Line("warn", f"{choice['id']} {question}")
        yield from (Line("plain", f"   │ {detail}") for detail in details)
        for number, option in enumerate(choice["options"], 1):
            yield Line("plain", f"   {number}. {option}{' (advised)' if number == 1 else ''}")


def _part(heading: str, lines: Iterable[Line]) -> list[Line]:
    body = [Line(tone, f"  {text}") for tone, text in lines]
    return [Line("plain", ""), Line("heading", heading), *body] if body else []


def _quoted(quote: Quote) -> list[Line]:
    text = [line for line in quote.text.split("\n") if line.strip()]
    lines = [Line("plain", f"│ {line}") for line in text[:_MOST_QUOTED_LINES]]
    if rest := text[_MOST_QUOTED_LINES:]:
        lines.append(Line("warn", f"and {count(len(rest), 'more line')}: `arc show` has them"))
    return _part(f"{quote.heading}, in the agent's words", lines)


def _unmet(report: Report) -> Iterator[Line]:
    yield from (Line("bad", cause) for cause in report.unmet)
    if report.blocked:
        yield Line("warn", f"The agent is blocked, and says: {report.blocked}")


def _amendment(report: Report) -> Iterator[Line]:
    tones: dict[str, Tone] = {"+": "good", "-": "bad"}
    for document in report.documents:
        if "approved" in document.earlier:
            old, new = document.earlier["approved"].split("\n"), document.text.split("\n")
            for line in list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]:
                yield Line(tones.get(line[0], "quiet"), "…" if line.startswith("@@") else line)
    if report.undone:
        yield Line("warn" if any(report.undone) else "plain", undoing(report.undone))


def _plan(report: Report, plan: Plan) -> list[Line]:
    """For a plan that was approved before, only what is new: the difference above has the rest."""
    task, old = report.task, report.task.plan
    criteria = []
    for criterion in plan["criteria"]:
        if not old or criterion not in old["criteria"]:
            keeps = (
                " (must go on holding)"
                if criterion.get("keeps")
                else " (once)"
                if criterion.get("once")
                else ""
            )
            criteria.append(Line("plain", f"{criterion['id']} {criterion['text']}{keeps}"))
            check = criterion["check"]
            criteria.append(
                Line("warn", f"   $ {check}")
                if check
                else Line("quiet", "   no check: only the agent's word")
            )
    lines = _part("Criteria", criteria)
    if not old:
        lines += _part("Steps", (Line("plain", f"{step['id']} {step['text']}") for step in plan["steps"]))
        own = [evidence.check for evidence in report.evidence if not evidence.check.ids]
        lines += _part(
            "The project's checks and formatters", (Line("warn", f"$ {check.command}") for check in own)
        )
    outdated = [
        entry for entry in plan.get("outdates", []) if not old or entry not in old.get("outdates", [])
    ]
    lines += _part(
        "Old tests that it makes wrong", (Line("warn", f"{o['file']}: {o['why']}") for o in outdated)
    )
    lines += _part("Promises of earlier tasks", _promises(report, plan))

    allowed = []
    for name, patterns in report.writable.items():
        before = Scope.of(task.phases[name], old, task.rules) if old else Scope()
        known = {*before.describe(), *before.lock_files()}
        new = [pattern for pattern in patterns if pattern not in known]
        if new or not old:
            ending = "" if task.phases[name]["gate"] else " (no gate)"
            same = next((other for other, theirs in report.writable.items() if theirs == patterns), name)
            listed = ", ".join(new) or "nothing"
            allowed.append(
                Line("plain", f"{name}{ending}: {listed if same == name or not new else f'as in {same}'}")
            )
    return lines + _part("May now also change" if old else "May change", allowed)


def _promises(report: Report, plan: Plan) -> Iterator[Line]:
    new = [promise for promise in report.promises if promise not in report.task.promises]
    for command in dict.fromkeys(promise["check"] for promise in new):
        own = [promise for promise in new if promise["check"] == command]
        total = len(own) + sum(promise.get("more", 0) for promise in own)
        is_named = len(new) <= _MOST_PROMISES and total == len(own)
        yield from (Line("plain", f"{promise['name']} {promise['text']}") for promise in own if is_named)
        was = next((f"  (it was: {promise['was']})" for promise in own if "was" in promise), "")
        yield Line("warn", f"   $ {command}{was}{'' if is_named else '  for ' + count(total, 'promise')}")
    for retired in plan.get("retires", []):
        deed = f"gets the check `{retired['check']}`" if "check" in retired else "is retired"
        yield Line("bad", f"{retired['promise']} {deed}: {retired['why']}")


def _files_in_scope(report: Report) -> Iterator[Line]:
    yield from _files([file for file in report.files if not file.approved and not file.out_of_scope], "plain")
    if approved := [file.path for file in report.files if file.approved and not file.out_of_scope]:
        yield Line("quiet", f"as approved before: {some(approved)}")
    if not report.files:
        yield Line("warn", "none")
    if granted := [a["phase"] for a in report.task.unattended if "grant" in a and a["phase"] != PLAN]:
        yield Line("quiet", f"passed under your grant, and shown here: {', '.join(dict.fromkeys(granted))}")


def _files(files: Sequence[ChangedFile], tone: Tone) -> Iterator[Line]:
    by_path = {file.path: file for file in files}
    groups = list(by_folder(list(by_path), _MOST_FILES).items())
    for name, paths in groups[: 2 * _MOST_FILES]:
        inside = [by_path[path] for path in paths]
        if paths != [name]:
            yield Line(
                tone, f"{'folder':8} {name} ({count(len(paths), 'file')})  {lines_of(inside)}".rstrip()
            )
        else:
            since = " since you approved it" if inside[0].new_part else ""
            yield Line(
                tone,
                f"{inside[0].kind:8} {name_of(inside[0])}  {lines_of(inside)}{since}".rstrip(),
            )
    if rest := groups[2 * _MOST_FILES :]:
        yield Line(tone, f"and {count(sum(len(paths) for _, paths in rest), 'more file')}")


def _evidence(report: Report) -> Iterator[Line]:
    for evidence in report.evidence:
        yield from _check(evidence)
    for criterion in report.plan["criteria"] if report.plan else []:
        if not criterion["check"]:
            yield Line("warn", f"no check {criterion['id']} {criterion['text']}")
    if report.seen_to_fail:
        yield Line(
            "good", f"{some(report.seen_to_fail)} failed before the fix, and those tests are unchanged"
        )


def _check(evidence: Evidence) -> Iterator[Line]:
    check, remarks = evidence.check, remarks_on(evidence)
    text = f"{evidence.outcome:8} {' '.join([*check.ids, '$', check.command])}"
    yield Line("good" if evidence.outcome == "passed" else "bad", f"{text}  ({remarks})" if remarks else text)
    ending = evidence.result.get("output", "").splitlines()[-_OUTPUT_LINES:] if evidence.result else []
    yield from (Line("quiet", f"{'':8} │ {line}") for line in ending)


def _verdicts(report: Report) -> Iterator[Line]:
    if report.review and "reviewer" in report.review:
        is_fresh = report.review["reviewer"] == "fresh"
        yield Line(
            "quiet" if is_fresh else "warn",
            "reviewed by a fresh agent" if is_fresh else "reviewed by its author",
        )
    for followed in report.review.get("followed", []) if report.review else []:
        yield Line("plain", f"{followed['id']} followed: {followed['how']}")
    for row in report.rows:
        if row.verdict:
            met = row.verdict["met"]
            yield Line(
                "good" if met else "bad",
                f"{row.verdict['id']} {'met' if met else 'NOT MET'}: {row.verdict['why']}",
            )
        if row.trial:
            outcome = row.trial["outcome"]
            yield Line(
                "quiet" if outcome == "caught" else "bad", f"   break {outcome}: {break_of(row.trial)}"
            )


def headline(report: Report) -> list[str]:
    alarms = [concerns_in_a_line(report.concerns).upper()]
    if report.notes:
        alarms.append(f"{count(len(report.notes), 'note')}.")
    if report.is_plan_gate:
        old = set(step_patterns(report.task.plan))
        new = [pattern for pattern in step_patterns(report.plan) if pattern not in old]
        files = f"{'May now also change' if old else 'May change'}: {some(new) or 'no code'}"
        checks = " ".join(f"$ {evidence.check.command}" for evidence in report.evidence) or "No check."
    else:
        changed = some([file.path for file in report.files]) or "nothing"
        files = f"Changed: {changed} {lines_of(report.files)}"
        passed = sum(evidence.outcome == "passed" for evidence in report.evidence)
        checks = f"Checks passed: {passed} of {len(report.evidence)}"
    return [printable(line.strip()).replace("\n", " ⏎ ") for line in (" ".join([*alarms, files]), checks)]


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
