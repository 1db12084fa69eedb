"""A task: how it began, what it may write, and what it has changed."""

from collections.abc import Mapping
from typing import Any

from arc.model import kept
from arc.model.events import Approval, Drafted, StoredFiles
from arc.model.plan import Plan
from arc.model.records import PLAN, Change, Files, Phase, State
from arc.model.replay import Replay
from arc.model.scope import Scope
from arc.model.text import slug_of


def has_artifact(phase: Phase) -> bool:
    return bool(phase["template"])


class Task(Replay):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._files: dict[object, Files] = {}

    # How it began

    @property
    def started(self) -> str:
        return self.events[0]["timestamp"] if self.events else ""

    @property
    def heads(self) -> list[str | None]:
        """HEAD when the task began, and at each submission."""
        return [e["head"] for e in self.events if e["kind"] == "initialized" or e["kind"] == "drafted"]

    @property
    def branch(self) -> str | None:
        return self.beginning.get("branch") if self.beginning else None

    @property
    def after(self) -> str | None:
        """The task that must be done first."""
        return self.beginning.get("queued_after") if self.beginning else None

    @property
    def amends(self) -> str | None:
        """The finished task that this one follows up."""
        return self.beginning.get("amends") if self.beginning else None

    @property
    def base(self) -> str | None:
        """With one, the task covers all on its branch that no finished task explains, as a follow-up does."""
        return self.beginning.get("base") if self.beginning else None

    @property
    def builds_on(self) -> dict[str, str]:
        """Those finished tasks, each with the id of its last approval."""
        return self.beginning.get("builds_on", {}) if self.beginning else {}

    def is_done_by(self, approval_id: str) -> bool:
        return self.closed and not self.dropped and self.previous == approval_id

    # What was approved

    @property
    def latest_plan(self) -> Plan | None:
        """The approved plan; until there is one, the one that waits."""
        return self.plan or (self.submission.get("plan") if self.submission else None)

    @property
    def promises_left_out(self) -> list[str]:
        return self.approvals[PLAN].get("promises_left_out", []) if PLAN in self.approvals else []

    @property
    def scope(self) -> Scope:
        """What the present phase may write."""
        names = {PLAN, self.phase["name"]}
        artifacts = [path for name, path in self.state["artifacts"].items() if name in names]
        return Scope.of(self.phase, self.plan, self.rules, artifacts)

    def granter(self, passed: Approval) -> Approval | None:
        """The person's approval that let this gate pass."""
        return next((approval for approval in self.chain if approval["id"] == passed.get("grant")), None)

    # Its files

    @property
    def record_path(self) -> str:
        path = f".arc/reports/{self.id}-{slug_of(self.state['slug'])}.record.md"
        taken = path in self.state["artifacts"].values()  # by a phase with a name such as `record_`
        return path.removesuffix(".md") + ".task.md" if taken else path

    def files(self, event: Approval | Drafted) -> Files:
        return self._read_files(event.get("files", []))

    def store_files(self, files: Mapping[str, Change]) -> list[str]:
        """For an event that is about to be recorded."""
        with_files = [e for e in self.events if e["kind"] == "drafted" or e["kind"] == "passed"]
        earlier = [event.get("files", []) for event in (*with_files[-1:], *self.chain[-1:])]
        return kept.store_files(self.state, files, [*earlier, self._carried])

    @property
    def accepted(self) -> Files:
        """The changes that the latest approval in force covers."""
        in_force = [approval for approval in self.chain if self.approvals.get(approval["phase"]) is approval]
        return self.files(in_force[-1]) if in_force else {}

    @property
    def carried(self) -> Files:
        """The changes that were in scope when the task went back to an earlier gate."""
        return self._read_files(self._carried)

    @property
    def submitted(self) -> Files:
        """The changes that wait at the gate."""
        return self.files(self.submission) if self.submission else {}

    @property
    def recorded(self) -> Files:
        """A finished task's approved changes. Of any other, the last that it was known to have."""
        for event in [] if self.closed and not self.dropped else reversed(self.events):
            fields: Mapping[str, Any] = {} if event["kind"] == "other" else event
            if files := self._read_files(fields.get("carried", [])) | self._read_files(
                fields.get("files", [])
            ):
                return files
        return self.accepted

    def _read_files(self, stored: StoredFiles) -> Files:
        key = tuple(stored) if isinstance(stored, list) else id(stored)
        if key not in self._files:
            self._files[key] = kept.read_files(self.state, stored)
        return self._files[key]
