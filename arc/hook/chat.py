"""Deciding in the chat. A typed command carries no digest, so Arc shows the gate and remembers what it showed."""

import re
from contextlib import suppress
from typing import cast, get_args

from arc.clients import Json
from arc.commands.approve import answers_to, approve, at_gate, check_through, choices_in
from arc.commands.drop import drop
from arc.commands.pause import pause
from arc.commands.reject import reject
from arc.gate import Gate, wording
from arc.gate.report import report_at
from arc.hook.stop import Session
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import Then
from arc.rules.text import some
from arc.store import LOCAL, dump

_SHOWN = f"{LOCAL}/shown.json"
_SHORTEST_ID = 4  # of one that starts a reason, so that "a" or "add" is never taken for it
_FLAGS = ("through", "waive", "then", "choose", "message")
_FLAG = rf"\s*(?:(?:--|[—–])({'|'.join(_FLAGS)})(?:=|$)|-m$)"  # a keyboard may have made `--` a dash
_QUOTED = "\"[^\"]*\"|'[^']*'"
_WORD = rf"\s*(?:(?:\S*=)?(?:{_QUOTED})(?!\S)|\S+)"


class Chat:
    def __init__(self, session: Session, event: str) -> None:
        self._store, self._client, self._session, self._event = session.store, session.client, session, event

    def show_gate(self, waiting: list[str]) -> Json | None:
        """At the end of a turn: the first gate that this session has not seen."""
        for task_id in waiting:
            with suppress(ArcError):  # the code may have changed since it was submitted
                gate = at_gate(self._store, task_id)
                if not self._was_shown(gate):
                    name = f" {task_id}" if waiting[1:] else ""
                    ways = f"Type /arc:approve{name}{' --waive WHY' if gate.unmet else ''}, or /arc:reject{name} WHY."
                    return self._client.message(self._present(gate, ways))
        return None

    def obey(self, verb: str, words: str) -> Json:
        verbs = {"approve": self._approve, "reject": self._reject, "drop": self._drop, "pause": self._pause}
        try:
            return verbs[verb](words)
        except ArcError as error:
            return self._client.refusal(str(error))

    def _approve(self, words: str) -> Json:
        name, given = _options_in(words)
        through, waiver, then = (next(reversed(given[flag]), None) for flag in ("through", "waive", "then"))
        if then not in (None, *get_args(Then)):
            raise ArcError("usage", f"--then cannot be `{then}`.", "Write --then commit or --then pr.")
        gate, chosen = at_gate(self._store, name, waiving=waiver is not None), choices_in(given["choose"])
        check_through(gate, through)
        answers_to(gate, chosen)  # refuses a wrong one before the gate is shown
        if not self._was_shown(gate):
            ways = "Nothing is approved yet. To approve this, type the command again."
            return self._client.refusal(self._present(gate, ways))
        task = approve(
            self._store,
            gate.task.id,
            channel="typed",
            digest=gate.digest,
            waiver=waiver,
            through=through,
            choose=chosen,
            remarks=given["message"],
            then=cast(Then | None, then),
            client=self._client.name,
        )
        self._session.take(task["id"])
        told = [f'To "{said["ask"]}" they answer: {said["answer"]}' for said in task.get("answers", [])]
        told += [f"They remark: {remark}" for remark in task.get("remarks", [])]
        writable = f" You may write: {some(task['writable'], 20)}." if task.get("writable") else ""
        deed = f"approved {gate.name} of task {task['id']}" + (f", through {through}" if through else "")
        return self._done(deed, "\n".join([*told, f"Carry on: {task['next']['text']}{writable}"]))

    def _reject(self, words: str) -> Json:
        name, reason = self._task_and_reason(words)
        task = reject(self._store, name, reason, channel="typed", client=self._client.name)
        return self._done(
            f"sent task {task['id']} back", f"Their reason: {reason}\nAnswer it, then `submit` again."
        )

    def _drop(self, words: str) -> Json:
        name, reason = self._task_and_reason(words)
        if reason and not reason.startswith("-m "):  # it may be a mistyped id, and then no task is dropped
            name, reason = words, ""
        task = drop(self._store, name, channel="typed", reason=reason[3:] or None, client=self._client.name)
        return self._done(f"dropped task {task['id']}", "Stop work on it, and leave its changes as they are.")

    def _task_and_reason(self, words: str) -> tuple[str | None, str]:
        first, _, rest = words.partition(" ")
        is_id = len(first) >= _SHORTEST_ID and any(id.startswith(first) for id in self._store.task_ids())
        return (first, rest) if is_id else (None, words)

    def _pause(self, _: str) -> Json:
        pause(self._store)
        return self._done("paused Arc", "No gate applies now. `resume` a task only if they ask.")

    def _done(self, deed: str, then: str) -> Json:
        told = self._client.context(self._event, f"Arc: the person {deed}. {then}")
        return told | self._client.message(f"You {deed}.")

    def _present(self, gate: Gate, ways: str) -> str:
        report, task_id = report_at(gate), gate.task.id
        text = wording.summary_text(report)
        if len(text) > self._client.longest_message:
            return f"Task {task_id} has too much at its gate to show here. In a terminal, run: arc approve {task_id}"
        shown = [*self._shown()[-limits.TAKEN_TASKS :], self._mark(gate)]
        self._store.save(_SHOWN, dump({"shown": shown}), durable=False)
        hint = wording.grant_hint(report, "/arc:approve") if report.is_plan_gate else ""
        return f"{text}\n\n" + "\n".join(
            filter(None, [hint, wording.concerns_in_a_line(report.concerns), ways])
        )

    def _was_shown(self, gate: Gate) -> bool:
        return self._mark(gate) in self._shown()

    def _shown(self) -> list[str]:
        shown = self._store.read_own(_SHOWN).get("shown")
        return shown if isinstance(shown, list) else []

    def _mark(self, gate: Gate) -> str:
        # With the history's length, so that what is sent back and submitted unchanged is shown again.
        return f"{self._session.id} {gate.digest} {len(gate.task.events)}"


def _options_in(words: str) -> tuple[str | None, dict[str, list[str]]]:
    """The task, and the values of each flag. A value runs up to the next flag, so it needs no quotes."""
    given: dict[str, list[str]] = {flag: [] for flag in _FLAGS}
    values = names = [""]
    for word in re.findall(_WORD, words):
        if match := re.match(_FLAG, word):
            values = given[match[1] or "message"]
            values.append(word[match.end() :])
        else:
            values[-1] += word
    for flag, values in given.items():
        values[:] = [re.sub(r"""(?s)^(\w+=|)(["'])(.*)\2$""", r"\1\3", value.strip()) for value in values]
        if flag in ("through", "then") and values and not names[0]:  # the task may follow a single word
            values[-1], _, names[0] = values[-1].partition(" ")
    return names[0].strip() or None, given
