"""`submit`, and the dialog that it raises. The answer goes from the client to the server, past the model."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp_types import CallToolResult
from pydantic import BaseModel, Field, create_model

from arc.clients import Client, named
from arc.commands.approve import approve, at_gate
from arc.commands.reject import reject
from arc.commands.submit import submit as submit_phase
from arc.commands.view import TaskView, choose_task, view
from arc.gate import Gate, wording
from arc.gate.report import Report, report_at
from arc.server.calls import client_of, reply, store_for
from arc.store import tasks

_APPROVE, _THROUGH = "Approve", "Approve through "


class Decision(BaseModel):
    decision: str


@dataclass
class Submitted:
    shown: TaskView
    question: Elicit[Decision] | None = None


def _submit(ctx: Context, task: str | None, blocked: str | None, project: str) -> Submitted:
    store, client = store_for(project), client_of(ctx)
    # This runs again when the answer comes back. What changed meanwhile must not be submitted unseen.
    if ctx.input_responses:
        shown = view(store, choose_task(store, task), client)
    else:
        shown = submit_phase(store, task, client, blocked)
    if shown["status"] != "waiting" or not _can_ask(ctx):
        return Submitted(shown)
    gate = at_gate(store, shown["id"])
    if gate.unmet:  # a waiver needs a person's reason, which a dialog does not take
        return Submitted(shown)
    shown["digest"] = gate.digest
    return Submitted(
        shown, Elicit(_question(report_at(gate), gate.digest, named(client)), _form(gate, named(client)))
    )


def _ask(submitted: Annotated[Submitted, Resolve(_submit)]) -> Elicit[Decision] | None:
    return submitted.question


def submit(
    ctx: Context,
    submitted: Annotated[Submitted, Resolve(_submit)],
    asked: Annotated[ElicitationResult[Decision], Resolve(_ask)],
    task: str | None = None,
    blocked: str | None = None,
    project: str = ".",
) -> CallToolResult:
    """End the phase: check its requirements, then ask the person. blocked: why one cannot be met."""
    if not submitted.question:
        return reply(submitted.shown)
    store, client = store_for(project), client_of(ctx)
    id, digest = submitted.shown["id"], submitted.shown["digest"]
    choice = asked.data.decision if isinstance(asked, AcceptedElicitation) else ""
    if choice.startswith(_APPROVE):
        through = choice.removeprefix(_THROUGH) if choice != _APPROVE else None
        return reply(approve(store, id, channel="dialog", digest=digest, through=through, client=client))
    if choice == "Send back":
        reason = "No reason was given: ask the person what to change."
        return reply(reject(store, id, reason, channel="dialog", digest=digest, client=client))
    # While the dialog was open, the person may have decided in another way.
    return reply(view(store, tasks.named(store, id), client))


def _form(gate: Gate, client: Client) -> type[Decision]:
    # Not a boolean, and not first: dialogs preselect Yes, or the first value.
    choices = ("Not now", "Send back", _APPROVE, *(_THROUGH + phase for phase in gate.worth_granting))
    advice = "To read it all, press Esc; then type /arc:approve." if client.dialog == "three lines" else None
    one_of: Any = Literal[choices]
    return create_model("Decision", __base__=Decision, decision=(one_of, Field(description=advice)))


def _question(report: Report, digest: str, client: Client) -> str:
    lines = wording.summary_text(report).split("\n")
    if client.dialog == "what fits":
        way = f"press Esc, and run `arc approve {report.task.id}` in a terminal"
        lines[1:1] = [*wording.headline(report), f"No Digest line below? Then this is cut short: {way}.", ""]
    elif client.dialog == "three lines":
        lines[1:1] = [*wording.headline(report), ""]
    beside = [wording.concerns_in_a_line(report.concerns)]
    if report.is_plan_gate and report.decision and report.decision.through:
        beside.append(
            "Approve through a phase, and the gates up to it pass without you. A concern still stops the last."
        )
    # The SDK ties an answer to the question's text, so the digest belongs in it.
    return "\n".join([*lines, "", *filter(None, beside), f"Digest {digest[:16]}"])


def _can_ask(ctx: Context) -> bool:
    elicitation = ctx.client_capabilities.elicitation if ctx.client_capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)
