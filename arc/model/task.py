"""A task as its history tells it. Nothing here is stored: it is replayed from the events at every read."""

from arc.model import digest, kept
from arc.model.plan import Plan, Step
from arc.model.records import PLAN, Change, Event, Phase, Rules, State
from arc.model.scope import Scope


def verb_of(event: Event) -> str:
    return event["event"].rpartition(" ")[2]


def has_artifact(phase: Phase) -> bool:
    return bool(phase["template"])


def step_digest(step: Step) -> str:
    return digest.of_data([step["text"], sorted(step["files"])])[:16]


class Task:
    def __init__(self, state: State) -> None:
        self.state = state
        self.id = state["id"]
        self.phases = {phase["name"]: phase for phase in state["definition"]["phases"]}
        self.workflow_digest = digest.of_data(state["definition"])
        self.chain: list[Event] = []
        """Every approval that was ever in force, in order. Each names the one before."""
        self.approvals: dict[str, Event] = {}
        """Those in force now, by phase."""
        self.submission: Event | None = None
        self.rejection: Event | None = None
        self.runs: list[Event] = []
        self._carried: dict[str, Change] = {}
        self.dropped = False
        self._marked: set[tuple[str, str]] = set()
        for event in state["history"]:
            self._replay(event)

    def record(self, event: Event) -> None:
        self.state["history"].append(event if "after" in event else {**event, "after": self.latest})
        event = self.state["history"][-1]
        self._replay(event)
        self.state["phase"] = self.phase["name"]

    @property
    def phase(self) -> Phase:
        """The first phase with no approval; the last, once all have one."""
        pending = [phase for name, phase in self.phases.items() if name not in self.approvals]
        return pending[0] if pending else list(self.phases.values())[-1]

    @property
    def closed(self) -> bool:
        return self.dropped or len(self.approvals) == len(self.phases)

    @property
    def previous(self) -> str | None:
        return self.chain[-1]["id"] if self.chain else None

    @property
    def latest(self) -> str:
        """The digest of the latest event, or nothing."""
        return digest.of_event(self.state["history"][-1]) if self.state["history"] else ""

    @property
    def beginning(self) -> Event:
        """The first event of the present format, to which every later one is linked."""
        none: Event = {"event": "", "timestamp": ""}
        return next((event for event in self.state["history"] if "phase" in event), none)

    @property
    def plan(self) -> Plan | None:
        return self.approvals[PLAN]["plan"] if PLAN in self.approvals else None

    @property
    def rules(self) -> Rules | None:
        return self.approvals[PLAN]["rules"] if PLAN in self.approvals else None

    @property
    def accepted(self) -> dict[str, Change]:
        """The changes that the latest approval in force covers."""
        in_force = [approval for approval in self.chain if self.approvals.get(approval["phase"]) is approval]
        return kept.unpacked(self.state, in_force[-1].get("files", {})) if in_force else {}

    @property
    def carried(self) -> dict[str, Change]:
        """The changes that were in scope when the task went back to an earlier gate."""
        return kept.unpacked(self.state, self._carried)

    @property
    def submitted(self) -> dict[str, Change]:
        """The changes that wait at the gate."""
        return kept.unpacked(self.state, self.submission.get("files", {})) if self.submission else {}

    @property
    def heads(self) -> list[str | None]:
        """HEAD when the task began, and at each submission."""
        return [event["head"] for event in self.state["history"] if "head" in event]

    @property
    def started(self) -> str:
        return self.state["history"][0]["timestamp"] if self.state["history"] else ""

    def person_approved(self, path: str) -> bool:
        """Was this path's accepted change before a person, and not only in a phase with no gate?"""
        decided = [approval for approval in self.chain if verb_of(approval) == "approved"]
        return bool(decided) and kept.unpacked(self.state, decided[-1].get("files", {})).get(
            path
        ) == self.accepted.get(path)

    @property
    def done_steps(self) -> list[str]:
        steps = self.plan["steps"] if self.plan else []
        return [step["id"] for step in steps if (step["id"], step_digest(step)) in self._marked]

    @property
    def scope(self) -> Scope:
        """What the present phase may write."""
        names = {PLAN, self.phase["name"]}
        artifacts = [path for name, path in self.state["artifacts"].items() if name in names]
        return Scope.of(self.phase, self.plan, self.rules, artifacts)

    def position(self, phase: str) -> int:
        return list(self.phases).index(phase)

    def _replay(self, event: Event) -> None:
        verb = verb_of(event)
        if self.closed or event.get("phase") not in self.phases:
            return  # the first format's events name no phase: they are history, not permission
        if self.position(event["phase"]) > self.position(self.phase["name"]) and verb != "dropped":
            return
        if verb == "drafted":
            self.submission, self.rejection = event, None
        elif verb == "rejected":
            self.submission, self.rejection = None, event
        elif verb == "reopened":
            self._withdraw(event)
        elif verb in ("approved", "passed") and self._is_next_link(event):
            self._approve(event)
        elif verb == "done":
            self._marked.update(event["steps"].items())
        elif verb == "run":
            self.runs.append(event)
        elif verb == "dropped":
            self.dropped = True

    def _is_next_link(self, event: Event) -> bool:
        gated = self.phases[event["phase"]]["gate"] or event["phase"] == PLAN
        return (
            not (verb_of(event) == "passed" and (gated or event.get("out_of_scope")))
            and event.get("previous") == self.previous
            and event.get("workflow") == self.workflow_digest
            and event.get("id") == digest.of_approval(self.id, event)
        )

    def _approve(self, event: Event) -> None:
        later = self._outlasting(event["plan"]) if event["phase"] == PLAN else {}
        self._withdraw(event)
        self.approvals = {**later, **self.approvals, event["phase"]: event}
        self.chain.append(event)

    def _outlasting(self, amended: Plan) -> dict[str, Event]:
        """The approvals of work that an amendment of the plan does not touch."""
        if self.plan is None or self.plan["criteria"] != amended["criteria"]:
            return {}
        if self.plan["steps"] == amended["steps"]:
            return dict(self.approvals)
        old_tests, new_tests = (
            Scope(["tests"], plan, self.rules).describe() for plan in (self.plan, amended)
        )
        return {name: a for name, a in self.approvals.items() if "tests" in a and old_tests == new_tests}

    def _withdraw(self, event: Event) -> None:
        start = self.position(event["phase"])
        self.approvals = {name: a for name, a in self.approvals.items() if self.position(name) < start}
        self.submission = self.rejection = None
        self._carried = event.get("carried", {})
