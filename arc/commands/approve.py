"""`approve`: a person passes a gate. Each face answers for its channel: that a person is at the other end."""

import os
import shlex
import subprocess
import sys
from contextlib import suppress
from typing import Annotated

import typer

from arc.clients import is_terminal
from arc.commands import as_text, coloured, project_store, reply, say
from arc.commands.arguments import (
    YES,
    TaskArgument,
    TaskOption,
    ask,
    either,
    no_terminal,
    refuse_agents,
    screen,
)
from arc.commands.view import TaskView, choose, task_lines, view
from arc.gate import Gate, passing, wording
from arc.gate.report import diff_at, report_at
from arc.rules.errors import ArcError
from arc.rules.shapes import PLAN, Channel
from arc.rules.text import checked_reason, folded, suggestion
from arc.store import Store
from arc.store.editing import editing
from arc.store.settings import load_config
from arc.team import signing


def command(
    name: TaskArgument = None,
    task: TaskOption = None,
    through: Annotated[
        str | None,
        typer.Option(metavar="PHASE", help="Let the later gates up to PHASE pass without waiting."),
    ] = None,
    waive: Annotated[
        str | None, typer.Option(metavar="WHY", help="Pass the gate though its requirements are not met.")
    ] = None,
    digest: Annotated[str | None, typer.Option(hidden=True)] = None,  # hidden, because models read --help
) -> None:
    """Show what is at the gate, then ask.

    Example: arc approve --through docs
    """
    from arc.commands.arguments import screen, scripts_may_decide

    store, name = project_store(), either(name, task)
    refuse_agents("approve")
    channel: Channel = "terminal" if digest is None else "script"
    if digest is None:
        if not (is_terminal(sys.stdin) and is_terminal(screen())):
            raise no_terminal("approve")
        gate = at_gate(store, name, waiving=waive is not None)
        through = ask_to_approve(gate, waive, through)
        name, digest = gate.task.id, gate.digest
    elif not scripts_may_decide(store):
        message = "Scripts may not approve in this project."
        raise ArcError("script_approvals_off", message, "Run `arc approve` in a terminal.")
    approved = approve(store, name, channel=channel, digest=digest, waiver=waive, through=through)
    reply(approved, task_lines)


def at_gate(store: Store, name: str | None, *, waiving: bool = False) -> Gate:
    """What there is to decide on. With a waiver, a task need not have been submitted."""
    gate = Gate.inspect(store, choose(store, name, waiting=True))
    task = gate.task
    if gate.name == PLAN and gate.reading.plan is None and gate.reading.error:
        raise gate.reading.error  # no waiver helps: the engine could not tell which files may change
    if not waiving and (gate.standing.status != "waiting" or gate.reading.error):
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


def check_waiver(gate: Gate, waiver: str | None) -> None:
    if waiver is None and gate.unmet:
        why = gate.task.submission.get("blocked", "") if gate.task.submission else ""
        message = " ".join([*(problem.cause for problem in gate.unmet), f"The agent says: {why}"])
        hint = f"To pass the gate all the same: `arc approve {gate.task.id} --waive WHY`. Or send it back."
        raise ArcError("needs_waiver", message, hint)


def check_through(gate: Gate, through: str | None) -> None:
    if through is None or folded(through) in (gate.name, *gate.grantable):
        return
    settings = load_config(gate.store)
    if settings["mode"] == "team" and not settings["approve_through"]:
        hint = "Approve without --through. To allow it, put `approve_through: true` in the base's config."
        raise ArcError("approve_through_off", "In team mode, every gate waits for a person.", hint)
    hint = suggestion(through, gate.grantable) if gate.grantable else "Approve without --through."
    raise ArcError("unknown_phase", f"`{through}` is not a later gate that can be approved from here.", hint)


def approve(
    store: Store,
    name: str | None,
    *,
    channel: Channel,
    digest: str,
    waiver: str | None = None,
    through: str | None = None,
    client: str | None = None,
) -> TaskView:
    """`digest` names what the person saw. If that is no longer what is there, nothing is approved."""
    waiver = None if waiver is None else checked_reason(waiver)
    seen = as_seen(store, name, digest, waiving=bool(waiver))
    check_waiver(seen, waiver)
    check_through(seen, through)
    approval = passing.approved(seen, channel, waiver, through and folded(through))
    signing.sign(store, seen.task, approval)  # outside the lock: the key may ask for a touch or a passphrase
    with editing(store, seen.task.id) as task:
        if task.latest != seen.task.latest:
            as_seen(store, task.id, digest, waiving=bool(waiver))
        task.state["kept"] |= seen.task.state["kept"]
        seen.work.keep_snapshot()
        passing.enter(store, task, approval)
    return view(store, task, client)


def as_seen(store: Store, name: str | None, digest: str, *, waiving: bool = False) -> Gate:
    gate = at_gate(store, name, waiving=waiving)
    if gate.digest != digest.strip().lower():
        message = f"What is at the gate is not what was shown: its digest is now {gate.digest}. Nothing was decided."
        raise ArcError("digest_mismatch", message, "Look at it again, then decide.")
    return gate


_DIFF_TONES = {"+": "good", "-": "bad", "@": "accent", "d": "title"}


def ask_to_approve(gate: Gate, waiver: str | None, through: str | None) -> str | None:
    """Returns the phase that the person grants, if any. It is refused unless they say yes."""
    check_through(gate, through)
    report = report_at(gate)
    say([*wording.summary(report), ""], screen())
    check_waiver(gate, waiver)

    offer = gate.worth_granting[-1] if gate.worth_granting and not through else None
    has_diff = any(file.out_of_scope or (report.covers_code and not file.approved) for file in report.files)
    keys = [f"t: approve through {offer}"] if offer else []
    keys += ["d: the diff"] if has_diff else []
    beside = [
        ("quiet", wording.grant_hint(report, "arc approve") if offer and report.is_plan_gate else ""),
        ("warn", f"Waived: {waiver}" if waiver else ""),
        ("bad", wording.concerns_in_a_line(report.concerns)),
    ]
    question = f"Approve {gate.name}{f', and let the gates through {through} pass' if through else ''}?"
    while True:
        say([line for line in beside if line[1]], screen())
        answer = ask(question, f"({', '.join(keys)}) " if keys else "")
        if answer != "d":
            break
        _page(diff_at(gate, report) or "No line differs.")
    if answer == "t" and offer:
        return offer
    if answer not in YES:
        hint = f"To send it back: arc reject {gate.task.id} -m WHY"
        raise ArcError("declined", "Not approved. Nothing changed.", hint)
    return through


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
