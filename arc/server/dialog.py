"""`submit`, and the dialog that it raises. The answer goes from the client to the server, past the model.

In every client each field of a form costs a key. So the first form has only lists: the plan's choices, and the
decision. A second one follows if the person asked there to write something.
"""

from dataclasses import dataclass
from typing import Annotated, Any

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp_types import CallToolResult
from pydantic import BaseModel, Field, create_model

from arc.clients import Client, named
from arc.commands.approve import approve, at_gate
from arc.commands.reject import reject
from arc.commands.submit import submit as submit_phase
from arc.commands.view import TaskView, choose_task, end_with_next, view
from arc.gate import Gate, wording
from arc.gate.report import report_at
from arc.rules.shapes import DONE, Then
from arc.rules.text import printable
from arc.server.calls import client_of, reply, store_for
from arc.store import tasks

_NOT_NOW, _SEND_BACK, _REMARK, _OWN_WORDS = "Not now", "Send back", "Add a remark first", "My own answer"
_NO_REASON = "No reason was given: ask the person what to change."
_UNWITNESSED = "The dialog's answer does not count: another hook gave it, or Arc's hooks are off."

# The clients in which a hook has taken the person's place. They get no more dialogs.
_answered_by_hooks: set[str] = set()


class Form(BaseModel, extra="allow"):
    """Codex shows the fields in the order of their names: choice1…, comment, decision."""


Asked = ElicitationResult[Form]


@dataclass
class Submitted:
    shown: TaskView
    dialog: "_Dialog | None" = None


def _submit(ctx: Context, task: str | None, blocked: str | None, project: str) -> Submitted:
    store, client = store_for(project), client_of(ctx)
    # This runs again when an answer comes back. What changed meanwhile must not be submitted unseen.
    if ctx.input_responses:
        shown = view(store, choose_task(store, task), client)
    else:
        shown = submit_phase(store, task, client, blocked)
    if shown["status"] != "waiting" or not _can_ask(ctx):
        return Submitted(shown)
    gate = at_gate(store, shown["id"])
    # What is unmet needs a waiver, which the dialog does not offer.
    return Submitted(shown, None if gate.unmet else _Dialog(gate, named(client)))


def _ask(submitted: Annotated[Submitted, Resolve(_submit)]) -> Elicit[Form] | None:
    return submitted.dialog.first_form() if submitted.dialog else None


def _ask_for_words(
    submitted: Annotated[Submitted, Resolve(_submit)], first: Annotated[Asked, Resolve(_ask)]
) -> Elicit[Form] | None:
    return submitted.dialog.second_form(first) if submitted.dialog else None


def submit(
    submitted: Annotated[Submitted, Resolve(_submit)],
    first: Annotated[Asked, Resolve(_ask)],
    second: Annotated[Asked, Resolve(_ask_for_words)],
    task: str | None = None,
    blocked: str | None = None,
    project: str = ".",
) -> CallToolResult:
    """End the phase: check its requirements, then ask the person. blocked: why one cannot be met."""
    return reply(submitted.dialog.obey(first, second) if submitted.dialog else submitted.shown)


class _Dialog:
    def __init__(self, gate: Gate, client: Client) -> None:
        self._gate, self._client, self._digest = gate, client, gate.digest
        self._choices = {f"choice{number}": choice for number, choice in enumerate(gate.choices, 1)}
        self._approvals = _approvals_at(gate)
        self._message = _message(gate, client)

    def first_form(self) -> Elicit[Form]:
        fields = {}
        for name, choice in self._choices.items():
            options = [*map(printable, choice["options"]), _OWN_WORDS]
            fields[name] = _field(choice["id"], choice["ask"], options, default=options[0])
        return self._form(**fields, decision=self._decision(_REMARK))

    def second_form(self, first: Asked) -> Elicit[Form] | None:
        given = self._given(first)
        decision = given.get("decision") or _NOT_NOW
        if decision == _NOT_NOW:
            return None
        own = {name: choice for name, choice in self._choices.items() if given.get(name) == _OWN_WORDS}
        fields = {
            name: _field(choice["id"], f"In your own words: {choice['ask']}") for name, choice in own.items()
        }
        if decision == _SEND_BACK:
            fields["comment"] = _field("Reason", "What should change?", default="")
        elif decision == _REMARK:
            fields["comment"] = _field("Remark", "The agent gets it with your decision.", default="")
            fields["decision"] = self._decision()
        return self._form(**fields) if fields else None

    def obey(self, first: Asked, second: Asked) -> TaskView:
        given = self._given(first)
        self._client.answers_dialogs = bool(given)
        if self.second_form(first):
            given = given | self._given(second) if isinstance(second, AcceptedElicitation) else {}
        decision, comment = given.get("decision") or _NOT_NOW, given.get("comment", "")
        answers = {name: given[name] for name in self._choices if name in given}
        is_unfinished = decision == _REMARK or any(text in ("", _OWN_WORDS) for text in answers.values())

        if self._client.name in _answered_by_hooks:
            shown = self._view()
            shown.setdefault("notes", []).append(_UNWITNESSED)
            return end_with_next(shown)
        if decision == _NOT_NOW or is_unfinished:
            return self._view()
        if decision in self._approvals:
            return self._approve(*self._approvals[decision], answers, comment)
        # Copilot adds "Other" to every list, and what is typed there is the reason.
        return self._send_back([decision if decision != _SEND_BACK else "", comment], answers)

    def _view(self) -> TaskView:
        """Read anew: while the dialog was open, the person may have decided in another way."""
        store = self._gate.store
        return view(store, tasks.named(store, self._gate.task.id), self._client.name)

    def _approve(
        self, through: str | None, then: Then | None, answers: dict[str, str], remark: str
    ) -> TaskView:
        return approve(
            self._gate.store,
            self._gate.task.id,
            channel="dialog",
            digest=self._digest,
            through=through,
            choose={self._choices[name]["id"]: self._chosen(name, text) for name, text in answers.items()},
            remarks=[remark] if remark else [],
            then=then,
            client=self._client.name,
        )

    def _send_back(self, reasons: list[str], answers: dict[str, str]) -> TaskView:
        for name, text in answers.items():
            if self._chosen(name, text) != "1":
                reasons.append(f"{self._choices[name]['id']}: {text}")
        reason = "\n".join(filter(None, reasons)) or _NO_REASON
        store, id = self._gate.store, self._gate.task.id
        return reject(store, id, reason, channel="dialog", digest=self._digest, client=self._client.name)

    def _given(self, asked: Asked) -> dict[str, str]:
        """What the person filled in. Nothing, if the client or a hook answered for them."""
        if not isinstance(asked, AcceptedElicitation) or asked.data is None:
            return {}
        content = asked.data.model_dump(exclude_unset=True)
        if not self._client.is_persons_answer(content):
            _answered_by_hooks.add(self._client.name)
            self._client.answers_dialogs = False
            return {}
        return {name: str(text).strip() for name, text in content.items()}

    def _chosen(self, name: str, text: str) -> str:
        """As `--choose` takes it, where a bare number means an option."""
        options = [printable(option).strip() for option in self._choices[name]["options"]]
        if text in options:
            return str(options.index(text) + 1)
        return f'"{text}"' if text.isdecimal() else text

    def _decision(self, *more: str) -> Any:
        # Not a boolean, and Approve is not first: dialogs preselect Yes, or the first value.
        advice = ""
        if self._client.dialog == "three lines":
            advice = "To read it all, press Esc; then type /arc:approve."
            if self._gate.worth_granting:
                advice += " Through done: later gates and follow-ups pass, unless there is a concern."
        return _field("Decision", advice, [_NOT_NOW, _SEND_BACK, *self._approvals, *more])

    def _form(self, **fields: Any) -> Elicit[Form]:
        return Elicit(self._message, create_model("Decision", __base__=Form, **fields))


def _approvals_at(gate: Gate) -> dict[str, tuple[str | None, Then | None]]:
    """Each way to approve: its label, its grant, and what the agent does once the task is done."""
    label, through = ("Approve through done", DONE) if gate.worth_granting else ("Approve", None)
    ways: dict[str, tuple[str | None, Then | None]] = {"Approve": (None, None), label: (through, None)}
    if gate.work.tree.git and not gate.task.then:
        ways[f"{label}, then commit"] = (through, "commit")
        ways[f"{label}, then open a pull request"] = (through, "pr")
    return ways


def _message(gate: Gate, client: Client) -> str:
    report = report_at(gate)
    lines = wording.summary_text(report).split("\n")
    if client.dialog == "what fits":
        way = f"press Esc, and run `arc approve {gate.task.id}` in a terminal"
        lines[1:1] = [*wording.headline(report), f"No Digest line below? Then this is cut short: {way}.", ""]
    elif client.dialog == "three lines":
        lines[1:1] = [*wording.headline(report), ""]
    beside = [wording.concerns_in_a_line(report.concerns)]
    if gate.worth_granting:
        beside.append(f"To walk away, approve through done. {wording.THROUGH_DONE}")
    # The SDK ties an answer to the question's text, so the digest belongs in it.
    return "\n".join([*lines, "", *filter(None, beside), f"Digest {gate.digest[:16]}"])


def _field(title: str, help: str, options: list[str] | None = None, default: Any = ...) -> Any:
    """Any text is valid, as a client may let the person type in place of picking."""
    listed: Any = {"enum": options} if options else None
    return str, Field(
        default, title=printable(title), description=printable(help) or None, json_schema_extra=listed
    )


def _can_ask(ctx: Context) -> bool:
    elicitation = ctx.client_capabilities.elicitation if ctx.client_capabilities else None
    has_forms = elicitation is not None and (elicitation.form is not None or elicitation.url is None)
    return has_forms and client_of(ctx) not in _answered_by_hooks
