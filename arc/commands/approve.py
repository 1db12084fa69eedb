"""`approve`: a person passes a gate. Each face answers for its channel: that a person is at the other end."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated

import typer

from arc.clients import SESSIONS, after_decision, is_terminal
from arc.commands import Line, as_text, coloured, project_store, reply, say
from arc.commands.arguments import (
    YES,
    TaskArgument,
    TaskOption,
    ask,
    either,
    no_terminal,
    refuse_agents,
    screen,
    scripts_may_decide,
)
from arc.commands.view import TaskView, choose_task, home_of, task_lines, view
from arc.gate import Gate, passing, wording
from arc.gate.report import Report, diff_at, report_at
from arc.rules.errors import ArcError
from arc.rules.shapes import DONE, PLAN, Answer, Channel, Choice, Said, Then
from arc.rules.text import checked_reason, folded, some, suggestion
from arc.store import Store
from arc.store.editing import editing
from arc.team import signing

_DIFF_TONES = {"+": "good", "-": "bad", "@": "accent", "d": "title"}
_THEN = {
    "commit": "Once it is done, the agent commits.",
    "pr": "Once it is done, the agent opens a pull request.",
}


def command(
    name: TaskArgument = None,
    task: TaskOption = None,
    through: Annotated[
        str | None,
        typer.Option(
            metavar="PHASE", help="Let the later gates pass without waiting: up to PHASE, or all with `done`."
        ),
    ] = None,
    choose: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=ANSWER", help="Answer a choice with an option's number or your own words."),
    ] = None,
    remark: Annotated[
        list[str] | None,
        typer.Option("-m", "--message", metavar="TEXT", help="A remark for the agent to follow."),
    ] = None,
    then: Annotated[
        Then | None,
        typer.Option(
            metavar="commit|pr", help="Once it is done, have the agent commit, or open a pull request."
        ),
    ] = None,
    waive: Annotated[
        str | None, typer.Option(metavar="WHY", help="Pass the gate though its requirements are not met.")
    ] = None,
    digest: Annotated[str | None, typer.Option(hidden=True)] = None,  # hidden, because models read --help
) -> None:
    """Show what is at the gate, then ask.

    Example: arc approve --through done --choose Q1=2
    """
    refuse_agents("approve")
    name = either(name, task)
    store, chosen, remarks = home_of(project_store(), name), choices_in(choose or []), remark or []
    channel: Channel = "terminal" if digest is None else "script"
    if digest is None:
        if not (is_terminal(sys.stdin) and is_terminal(screen())):
            raise no_terminal("approve")
        gate = at_gate(store, name, waiving=waive is not None)
        through = _ask_to_approve(gate, waive, through, then, chosen, remarks)
        name, digest = gate.task.id, gate.digest
    elif not scripts_may_decide(store):
        message = "Scripts may not approve in this project."
        raise ArcError("script_approvals_off", message, "Run `arc approve` in a terminal.")
    approved = approve(
        store,
        name,
        channel=channel,
        digest=digest,
        waiver=waive,
        through=through,
        choose=chosen,
        remarks=remarks,
        then=then,
    )
    reply(approved, lambda shown: decided_lines(shown, store))


def decided_lines(shown: TaskView, store: Store) -> Iterator[Line]:
    yield from task_lines(shown, store)
    if shown["next"]["actor"] == "agent":
        yield after_decision(store.read_own(SESSIONS), shown["id"])


def approve(
    store: Store,
    name: str | None,
    *,
    channel: Channel,
    digest: str,
    waiver: str | None = None,
    through: str | None = None,
    choose: Mapping[str, str] = {},
    remarks: Sequence[str] = (),
    then: Then | None = None,
    client: str | None = None,
) -> TaskView:
    """`digest` names what the person saw. If that is no longer what is there, nothing is approved."""
    said: Said = {} if waiver is None else {"waiver": checked_reason(waiver)}
    seen = as_seen(store, name, digest, waiving=bool(waiver))
    check_waiver(seen, waiver)
    check_through(seen, through)
    if through:
        said["through"] = folded(through)
    if answers := answers_to(seen, choose):
        said["answers"] = answers
    if remarks:
        said["remarks"] = list(map(checked_reason, remarks))
    if then:
        said["then"] = then
    approval = passing.approved(seen, channel, said)
    signing.sign(store, seen.task, approval)  # outside the lock: the key may ask for a touch or a passphrase
    with editing(store, seen.task.id) as task:
        if task.latest != seen.task.latest:
            as_seen(store, task.id, digest, waiving=bool(waiver))
        task.state["kept"] |= seen.task.state["kept"]
        seen.work.keep_snapshot()
        passing.enter(store, task, approval)
    return view(store, task, client)


def at_gate(store: Store, name: str | None, *, waiving: bool = False) -> Gate:
    """What there is to decide on. With a waiver, a task need not have been submitted."""
    gate = Gate.inspect(store, choose_task(store, name, waiting=True))
    task = gate.task
    if gate.name == PLAN and gate.reading.plan is None and gate.reading.error:
        raise gate.reading.error  # no waiver helps: the engine could not tell which files may change
    if not waiving and gate.standing.status == "waiting" and gate.reading.error:
        raise gate.reading.error
    if not waiving and gate.standing.status != "waiting":
        changed = task.submission and task.submission["phase"] == gate.name
        cause = (
            "changed after it was submitted"
            if changed
            else f"is not at a gate: it is in {gate.standing.phase}"
        )
        message = " ".join([f"Task {task.id} {cause}.", *(problem.cause for problem in gate.unmet)])
        hint = "Have it submitted (`arc submit`). To pass the gate as things are: `arc approve --waive WHY`."
        raise ArcError("not_waiting", message, hint)
    return gate


def as_seen(store: Store, name: str | None, digest: str, *, waiving: bool = False) -> Gate:
    gate = at_gate(store, name, waiving=waiving)
    if gate.digest != digest.strip().lower():
        message = f"What is at the gate is not what was shown: its digest is now {gate.digest}. Nothing was decided."
        raise ArcError("digest_mismatch", message, "Look at it again, then decide.")
    return gate


def check_waiver(gate: Gate, waiver: str | None) -> None:
    if waiver is None and gate.unmet:
        why = gate.task.submission.get("blocked", "") if gate.task.submission else ""
        message = " ".join([*(problem.cause for problem in gate.unmet), f"The agent says: {why}"])
        hint = f"To pass the gate all the same: `arc approve {gate.task.id} --waive WHY`. Or send it back."
        raise ArcError("needs_waiver", message, hint)


def check_through(gate: Gate, through: str | None) -> None:
    possible = [DONE, *gate.later_phases] if gate.may_grant else []
    if through is None or folded(through) in (gate.name, *possible):
        return
    if not gate.may_grant and gate.task.position(gate.name) >= gate.task.position(PLAN):
        hint = "Approve without --through. To allow it, put `approve_through: true` in the base's config."
        raise ArcError("approve_through_off", "In team mode, every gate waits for a person.", hint)
    hint = suggestion(through, possible) if possible else "Approve without --through."
    raise ArcError("unknown_phase", f"`{through}` is not a later gate that can be approved from here.", hint)


def choices_in(words: Sequence[str]) -> dict[str, str]:
    """Each is ID=ANSWER."""
    pairs = [word.partition("=") for word in words]
    if not all(id.strip() and answer.strip() for id, _, answer in pairs):
        raise ArcError("usage", "An answer is ID=NUMBER or ID=TEXT.", "Write it as in `--choose Q1=2`.")
    return {id.strip(): answer.strip() for id, _, answer in pairs}


def answers_to(gate: Gate, chosen: Mapping[str, str]) -> list[Answer]:
    """A choice that the person leaves alone takes the advice. One that they answered before may be answered anew."""
    every = gate.reading.plan.get("choices", []) if gate.reading.plan else []
    given, ids = {folded(id): text.strip() for id, text in chosen.items()}, [choice["id"] for choice in every]
    if unknown := [id for id in chosen if folded(id) not in map(folded, ids)]:
        hint = f"It has: {some(ids)}." if ids else "To tell the agent something, use -m TEXT."
        raise ArcError("usage", f"This gate has no choice {some(unknown)}.", hint)
    due = [choice for choice in every if choice in gate.choices or folded(choice["id"]) in given]
    return [_answer(choice, given.get(folded(choice["id"])) or "1") for choice in due]


def _answer(choice: Choice, text: str) -> Answer:
    options = {str(number): option for number, option in enumerate(choice["options"], 1)}
    if text not in options and text not in choice["options"] and len(text) == 1 and text.isdecimal():
        message = f"{choice['id']} has {len(options)} options, and no option {text}."
        raise ArcError("usage", message, "Give an option's number, or answer in a few words.")
    answer = options.get(text) or checked_reason(text)
    return {"id": choice["id"], "ask": choice["ask"], "answer": answer, "advised": answer == options["1"]}


def _ask_to_approve(
    gate: Gate,
    waiver: str | None,
    through: str | None,
    then: Then | None,
    chosen: dict[str, str],
    remarks: list[str],
) -> str | None:
    """Returns the grant, if any, and adds to `chosen` and `remarks`. It is refused unless the person says yes."""
    check_through(gate, through)
    answers_to(gate, chosen)
    report = report_at(gate)
    say([*wording.summary(report), ""], screen())
    check_waiver(gate, waiver)

    has_diff = any(file.out_of_scope or (report.covers_code and not file.approved) for file in report.files)
    keys = {
        "t: through done": gate.worth_granting and not through,
        "c: choose": gate.choices,
        "m: add a remark": True,
        "d: the diff": has_diff,
    }
    question = f"Approve {gate.name}{f', and let the gates through {through} pass' if through else ''}?"
    while True:
        beside = [
            (
                "quiet",
                wording.grant_hint(report, "arc approve") if report.is_plan_gate and not through else "",
            ),
            ("quiet", wording.THROUGH_DONE if through and folded(through) == DONE else ""),
            *(("accent", f"{a['id']}: {a['answer']}") for a in answers_to(gate, chosen) if not a["advised"]),
            *(("accent", f"Remark: {remark}") for remark in remarks),
            ("accent", _THEN[then] if then else ""),
            ("warn", f"Waived: {waiver}" if waiver else ""),
            ("bad", wording.concerns_in_a_line(report.concerns)),
        ]
        say([line for line in beside if line[1]], screen())
        key = ask(
            f"{question} [y/N] ({', '.join(key for key, is_there in keys.items() if is_there)})"
        ).lower()
        if key == "d":
            _page(diff_at(gate, report) or "No line differs.")
        elif key == "c":
            _ask_choices(report, chosen)
        elif key == "m":
            remarks += filter(None, [ask("Your remark:")])
        elif key == "t" and gate.may_grant:
            return DONE
        elif key in YES:
            return through
        else:
            hint = f"To send it back: arc reject {gate.task.id} -m WHY"
            raise ArcError("declined", "Not approved. Nothing changed.", hint)


def _ask_choices(report: Report, chosen: dict[str, str]) -> None:
    for choice in report.choices:
        say(wording.choice_lines([choice]), screen())
        while text := ask("A number, or your own words (Enter leaves it):"):
            try:
                _answer(choice, text)
            except ArcError as error:
                say([("bad", error.message)], screen())
            else:
                chosen[choice["id"]] = text
                break


def _page(diff: str) -> None:
    lines = [(_DIFF_TONES.get(line[:1], "plain"), line) for line in diff.removesuffix("\n").split("\n")]
    text = as_text(lines, coloured(screen()))
    pager = shlex.split(os.environ.get("PAGER") or "less", posix=os.name != "nt")
    # As git does: keep the colours, and do not page what fits on one screen.
    environment = {"LESS": "FRX", **os.environ}
    with suppress(OSError):
        subprocess.run(pager, input=text.encode(), stdout=screen(), env=environment)
        return
    say(lines, screen())
