"""`submit`, and the dialog that it raises. The answer goes from the client to the server, past the model."""

from dataclasses import dataclass
from typing import Annotated, Literal

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp_types import CallToolResult
from pydantic import BaseModel, Field

from arc.gate.gate import Gate
from arc.gate.gist import gist
from arc.gate.summary import summary_text
from arc.model.errors import ArcError
from arc.server.calls import answer, project_for, refusal
from arc.storage import tasks
from arc.storage.store import Store
from arc.verbs import decisions
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, view

# Not a boolean, and not first: dialogs preselect Yes, or the first value.
Choice = Literal["Not now", "Send back", "Approve"]


class Decision(BaseModel):
    decision: Choice


class BriefDecision(Decision):
    decision: Choice = Field(description="To read it all, press Esc; then type /arc:approve.")


@dataclass
class Submitted:
    outcome: TaskView | ArcError
    question: str = ""
    digest: str = ""
    form: type[Decision] = Decision


def _submit(ctx: Context, task: str | None, project: str | None) -> Submitted:
    try:
        where = project_for(ctx, project)
        store = where._store
        # This runs again when the answer comes back. What changed meanwhile must not be submitted unseen.
        if ctx.input_responses:
            shown = view(store, choose(store, task or None), where._client)
        else:
            shown = where.submit(task or None)
        if shown["status"] != "waiting" or not _can_ask(ctx):
            return Submitted(shown)
        gate = decisions.at_gate(store, shown["id"])
        form = BriefDecision if where._client == "claude" else Decision
        return Submitted(shown, _question(store, gate, where._client), gate.digest, form)
    except ArcError as error:
        return Submitted(error)


def _question(store: Store, gate: Gate, client: str | None) -> str:
    lines = summary_text(store, gate).split("\n")
    if client == "codex":  # it drops what does not fit in the window, and does not say so
        way = f"press Esc, and run `arc approve {gate.task.id}` in a terminal"
        lines[1:1] = [*gist(store, gate), f"No Digest line below? Then this is cut short: {way}.", ""]
    elif client == "claude":  # it shows three lines
        lines[1:1] = [*gist(store, gate), ""]
    # The SDK ties an answer to the question's text, so the digest belongs in it.
    return "\n".join([*lines, "", f"Digest {gate.digest[:16]}"])


def _ask(submitted: Annotated[Submitted, Resolve(_submit)]) -> Elicit[Decision] | None:
    return Elicit(submitted.question, submitted.form) if submitted.question else None


def submit(
    ctx: Context,
    submitted: Annotated[Submitted, Resolve(_submit)],
    asked: Annotated[ElicitationResult[Decision], Resolve(_ask)],
    task: str | None = None,
    project: str | None = None,
) -> CallToolResult:
    """End the phase: check its requirements, then ask the person."""
    shown = submitted.outcome
    if isinstance(shown, ArcError):
        return refusal(shown)
    choice = asked.data.decision if isinstance(asked, AcceptedElicitation) and asked.data else None
    where = project_for(ctx, project)
    store, id, digest, client = where._store, shown["id"], submitted.digest, where._client
    if choice == "Approve":
        return answer(lambda: decisions.approve(store, id, channel="dialog", digest=digest, client=client))
    if choice == "Send back":
        reason = "No reason was given: ask the person what to change."
        return answer(
            lambda: decisions.reject(store, id, reason, channel="dialog", digest=digest, client=client)
        )
    # While the dialog was open, the person may have decided in another way.
    return answer(lambda: view(store, tasks.named(store, id), client) if submitted.question else shown)


def _can_ask(ctx: Context) -> bool:
    elicitation = ctx.client_capabilities.elicitation if ctx.client_capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)
