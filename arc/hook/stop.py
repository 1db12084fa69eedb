"""The end of a turn: under a grant the agent is sent on, and at a gate a watcher wakes it with the decision.

A task belongs to the session that last submitted or resumed it. No other is held or woken.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arc.clients import SESSIONS, Client, Json
from arc.rules import digest
from arc.rules.errors import ArcError
from arc.rules.task import Task
from arc.store import Store, dump, tasks

_MOST_STOPS = 3
_POLL_SECONDS = 0.5
_DEEDS = {"approved": "approved", "rejected": "sent back"}


class Session:
    """Its entry for a task holds the process that is its `watcher`, and its `stops` since its last `progress`.

    `told` (of a decision), `alerted` and `spoke` (the person) hold the length of the task's history at the time.
    """

    def __init__(self, store: Store, client: Client, id: str) -> None:
        self.store, self.client, self.id = store, client, id

    def take(self, task_id: str) -> None:
        with self._entries() as entries:
            entry = entries.get(task_id, {})
            entries[task_id] = (
                entry | {"watcher": None} if entry.get("session") == self.id else {"session": self.id}
            )

    def hear_person(self) -> None:
        """They may have said "stop". So the agent is not sent on until the task moves again."""
        for task in self._tasks():
            self._note(task.id, told=len(task.events), spoke=len(task.events))
            if task.closed:
                self._forget(task)

    def end(self) -> None:
        for task_id in self._ids():
            self._note(task_id, watcher=None)

    def stop(self, payload: Json) -> Json:
        if any(job.get("type") == "subagent" for job in payload.get("background_tasks") or ()):
            return {}  # it has not given up: the client wakes it with the result
        reply: Json = {}
        for task in self._tasks():
            if "reason" not in reply:
                reply |= self._alert(task) or self._news(task) or self._send_on(task) or {}
        return reply

    def watch(self) -> Json | None:
        """Until a decision, the end of the session, or the next turn's watcher."""
        for task in self._tasks():
            self._note(task.id, watcher=os.getpid())
        while self._ids(watcher=os.getpid()):  # a task may be on another branch for a while
            for task in self._tasks():
                if tasks.glance(self.store, task).status != "waiting":
                    if reply := self._news(tasks.read(self.store, task.id) or task):
                        return reply  # it stays the watcher, so that the decision's reply can say so
                    self._note(task.id, watcher=None)
            time.sleep(_POLL_SECONDS)
            try:
                os.write(1, b" ")
            except OSError:  # the client is gone
                self.end()
        return None

    def _alert(self, task: Task) -> Json | None:
        if tasks.glance(self.store, task).status == "waiting" and self._is_first(task, "alerted"):
            return self.client.alert(f"Arc: task {task.id} waits for you.")
        return None

    def _news(self, task: Task) -> Json | None:
        """Once, for a decision that was not made in the chat."""
        last = task.events[-1]
        if last["kind"] not in _DEEDS or last.get("channel") in ("dialog", "typed"):
            return None
        if not self._is_first(task, "told"):
            return None
        from arc.commands.view import view

        step = view(self.store, task, self.client.name)["next"]
        deed, verb = _DEEDS[last["kind"]], "status" if task.closed else "resume"
        news = f"The person {deed} task {task.id}; `{verb}` has the details."
        return _go_on(f"{news} {step['text']}") if step["actor"] == "agent" else None

    def _send_on(self, task: Task) -> Json | None:
        if not (task.grant or task.closed) or self._note(task.id).get("spoke") == len(task.events):
            return None
        from arc.changes.work import Work
        from arc.commands.view import view_of
        from arc.store.editing import notify

        work = Work(self.store, task)
        shown = view_of(self.store, task, work, self.client.name)
        step = shown["next"]
        if task.closed and step["actor"] != "agent":
            self._forget(task)
            return self.client.alert(f"Arc: task {task.id} is {shown['status']}.")
        if shown["status"] not in ("working", "done") or tasks.waits_for(self.store, task):
            return None
        # Running the checks again is no progress, or a model that does only that would never be let go.
        progress = digest.of_data([step, task.done_steps, {} if task.closed else work.changes.files])
        before = self._note(task.id, progress=progress)
        stops = before.get("stops", 0) + 1 if before.get("progress") == progress else 1
        self._note(task.id, stops=stops)
        if stops <= _MOST_STOPS:
            return _go_on(f"The person is away. Go on with task {task.id}. {step['text']}")
        if task.closed:
            self._forget(task)
        if stops > _MOST_STOPS + 1:
            return None
        stuck = f"the agent keeps stopping, and task {task.id} has more to do."
        notify(self.store, stuck)
        return self.client.alert(f"Arc: {stuck}") | self.client.message(f"Arc: {stuck}")

    def _ids(self, **fields: object) -> list[str]:
        wanted = {"session": self.id, **fields}.items()
        return [id for id, entry in self.store.read_own(SESSIONS).items() if wanted <= entry.items()]

    def _tasks(self) -> Iterator[Task]:
        for task_id in self._ids():
            with suppress(ArcError):  # `status` names it
                task, taken = tasks.named(self.store, task_id), tasks.read_taken(self.store)
                if task_id in taken.ids or (task.closed and not taken.paused):
                    yield task

    def _is_first(self, task: Task, deed: str) -> bool:
        """At this point in the task's history."""
        return self._note(task.id, **{deed: len(task.events)}).get(deed) != len(task.events)

    def _forget(self, task: Task) -> None:
        with self._entries() as entries:
            entries.pop(task.id, None)

    def _note(self, task_id: str, **fields: object) -> Json:
        """Returns the entry as it was."""
        with self._entries() as entries:
            before: Json = entries.get(task_id, {})
            if before.get("session") == self.id:
                entries[task_id] = before | fields
        return before

    @contextmanager
    def _entries(self) -> Iterator[Json]:
        with self.store.lock(f"{SESSIONS}.lock"):
            entries = self.store.read_own(SESSIONS)
            yield entries
            self.store.cache(SESSIONS, dump(entries))


def _go_on(text: str) -> Json:
    return {"decision": "block", "reason": f"Arc: {text}"}
