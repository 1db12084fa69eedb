"""Which approvals are in force? Nothing here is stored: it is replayed from the events at every read."""

from arc.model import digest, kept
from arc.model.amendment import only_adds_files, step_digest
from arc.model.events import Approval, Concern, Drafted, Event, Initialized, Rejected, Run, StoredFiles
from arc.model.plan import Plan
from arc.model.records import PLAN, Phase, Promise, Rules, State
from arc.model.scope import Scope


class Replay:
    def __init__(self, state: State) -> None:
        self.state = state
        self.id = state["id"]
        self.phases = {phase["name"]: phase for phase in state["definition"]["phases"]}
        self.workflow_digest = digest.of_data(state["definition"])
        self.events = [kept.read_event(state, stored) for stored in state["history"]]
        self.beginning: Initialized | None = None
        self.chain: list[Approval] = []
        """Every approval that was ever in force, in order. Each names the one before."""
        self.approvals: dict[str, Approval] = {}
        """Those in force now, by phase."""
        self.grant: Approval | None = None
        """The person's approval whose `through` is in force."""
        self.unseen: list[Approval] = []
        """The gates that were passed since a person last approved."""
        self.raised: list[tuple[str, Concern]] = []
        """The concerns that came up, each with its phase, since a person last decided."""
        self.submission: Drafted | None = None
        self.rejection: Rejected | None = None
        self.runs: list[Run] = []
        self.dropped = False
        self._carried: StoredFiles = []
        self._marked: set[tuple[str, str]] = set()
        for event in self.events:
            self._replay(event)

    def record(self, event: Event) -> None:
        self.state["history"].append(kept.store_event(self.state, event))
        self.events.append(event)
        self._replay(event)
        self.state["phase"] = self.phase["name"]

    # Where it is

    @property
    def phase(self) -> Phase:
        """The first phase with no approval; the last, once all have one."""
        pending = (phase for name, phase in self.phases.items() if name not in self.approvals)
        return next(pending, self.last_phase)

    @property
    def last_phase(self) -> Phase:
        return self.state["definition"]["phases"][-1]

    def position(self, phase: str) -> int:
        return list(self.phases).index(phase)

    @property
    def closed(self) -> bool:
        return self.dropped or len(self.approvals) == len(self.phases)

    @property
    def previous(self) -> str | None:
        return self.chain[-1]["id"] if self.chain else None

    @property
    def latest(self) -> str:
        """The digest of the latest event, or nothing."""
        return digest.of_event(self.events[-1]) if self.events else ""

    @property
    def done_steps(self) -> list[str]:
        steps = self.plan["steps"] if self.plan and self._marked else []
        return [step["id"] for step in steps if (step["id"], step_digest(step)) in self._marked]

    # What was approved

    @property
    def plan(self) -> Plan | None:
        return self.approvals[PLAN]["plan"] if PLAN in self.approvals else None

    @property
    def rules(self) -> Rules | None:
        return self.approvals[PLAN]["rules"] if PLAN in self.approvals else None

    @property
    def promises(self) -> list[Promise]:
        return self.approvals[PLAN].get("promises", []) if PLAN in self.approvals else []

    def approved_text(self, phase: str) -> str | None:
        return self.text(self.approvals[phase]) if phase in self.approvals else None

    def text(self, event: Approval | Drafted) -> str | None:
        """The artifact as that event saw it."""
        return kept.text(self.state, event.get("artifact"))

    def is_granted(self, phase: str) -> bool:
        """May this gate pass with no person? The plan's never may, as it says which commands run."""
        if self.grant is None or phase == PLAN or self.grant["through"] not in self.phases:
            return False
        return (
            self.position(self.grant["phase"]) < self.position(phase) <= self.position(self.grant["through"])
        )

    def person_saw(self, concern: Concern) -> bool:
        """A file out of scope is always news: once a person accepts it, it is no longer listed."""
        decided = (approval for approval in self.chain if approval["kind"] == "approved")
        return concern["code"] != "out_of_scope" and any(concern in a.get("concerns", ()) for a in decided)

    # The replay

    def _replay(self, event: Event) -> None:
        if event["kind"] == "other" or self.closed or event["phase"] not in self.phases:
            return
        if event["kind"] == "dropped":
            self.dropped = True
        elif self.position(event["phase"]) > self.position(self.phase["name"]):
            return
        elif event["kind"] == "initialized":
            self.beginning = self.beginning or event
        elif event["kind"] == "drafted":
            self.submission, self.rejection = event, None
            self.raised += [(event["phase"], concern) for concern in event.get("concerns", [])]
        elif event["kind"] == "rejected":
            self.submission, self.rejection, self.grant, self.raised = None, event, None, []
        elif event["kind"] == "reopened":
            self._go_back(event["phase"], event["carried"])
            self.grant = self.grant if "agent" in event else None
        elif event["kind"] == "done":
            self._marked.update(event["steps"].items())
        elif event["kind"] == "run":
            self.runs.append(event)
        elif self._is_next_link(event) and (event["kind"] == "approved" or self._may_pass(event)):
            self._approve(event)

    def _is_next_link(self, approval: Approval) -> bool:
        return (
            approval["previous"] == self.previous
            and approval["workflow"] == self.workflow_digest
            and approval["id"] == digest.of_approval(self.id, approval)
        )

    def _may_pass(self, passed: Approval) -> bool:
        """Could this gate be passed with nobody looking?"""
        phase = self.phases[passed["phase"]]
        under_grant = self.grant is not None and passed.get("grant") == self.grant["id"]
        if passed.get("out_of_scope"):
            return False
        if phase["name"] == PLAN:
            inherited = "amends" in (self.beginning or {}) and not self.chain and phase is not self.last_phase
            return inherited or (under_grant and self._only_widens(passed))
        granted = under_grant and self.is_granted(phase["name"])
        if granted and phase is not self.last_phase:
            return True
        raised = [*(concern for _, concern in self.raised), *passed.get("concerns", [])]
        return (granted or not phase["gate"]) and all(map(self.person_saw, raised))

    def _only_widens(self, amended: Approval) -> bool:
        if self.plan is None or not amended.get("widens"):
            return False
        same_commands = (amended["rules"], amended.get("promises", [])) == (self.rules, self.promises)
        texts = (self.approved_text(PLAN), self.text(amended))
        return same_commands and only_adds_files(self.plan, amended["plan"], *texts)

    def _approve(self, approval: Approval) -> None:
        lasting, done = {}, self.done_steps
        if approval.get("widens"):
            lasting = dict(self.approvals)
            self._marked.update(
                (s["id"], step_digest(s)) for s in approval["plan"]["steps"] if s["id"] in done
            )
        elif approval["phase"] == PLAN:
            lasting = self.outlasting(approval["plan"])
        self._go_back(approval["phase"], approval.get("carried", []))
        self.approvals = {**lasting, **self.approvals, approval["phase"]: approval}
        self.chain.append(approval)
        if approval["kind"] == "passed":
            self.unseen.append(approval)
            self.raised += [(approval["phase"], concern) for concern in approval.get("concerns", [])]
        else:
            self.unseen, self.raised = [], []
            self.grant = approval if "through" in approval else self.grant

    def outlasting(self, amended: Plan) -> dict[str, Approval]:
        """The approvals of work that an amendment of the plan does not touch."""
        if self.plan is None or self.plan["criteria"] != amended["criteria"]:
            return {}
        if self.plan["steps"] == amended["steps"]:
            return dict(self.approvals)
        old_tests, new_tests = (
            Scope(["tests"], plan, self.rules).describe() for plan in (self.plan, amended)
        )
        return {name: a for name, a in self.approvals.items() if "tests" in a and old_tests == new_tests}

    def _go_back(self, phase: str, carried: StoredFiles) -> None:
        start = self.position(phase)
        self.approvals = {name: a for name, a in self.approvals.items() if self.position(name) < start}
        self.submission = self.rejection = None
        self._carried = carried
