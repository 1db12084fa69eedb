"""A task. Which approvals are in force is never stored: it is replayed from the events at every read.

A state keeps each text and list once, in `kept`, under its digest. Events name them by that key.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, cast

from arc.rules import digest
from arc.rules.errors import ArcError
from arc.rules.scope import Patterns, Scope
from arc.rules.shapes import (
    DONE,
    PLAN,
    SHAPES,
    Answer,
    Approval,
    Change,
    Choice,
    Concern,
    Drafted,
    Event,
    Files,
    Initialized,
    Phase,
    Plan,
    Promise,
    Rejected,
    Rules,
    Run,
    State,
    Step,
    StoredFiles,
    Then,
)
from arc.rules.text import slug_of

_SHARED = (
    "plan",
    "rules",
    "promises",
    "promises_left_out",
    "results",
    "verdicts",
    "concerns",
    "trials",
    "out_of_scope",
    "judges",
    "old_tests",
)


def keep_text(state: State, text: str) -> None:
    state["kept"][digest.of_text(text)] = text


def kept_text(state: State, key: str | None) -> str | None:
    found = state["kept"].get(key or "")
    return found if isinstance(found, str) and digest.of_text(found) == key else None


def store_event(state: State, event: Event) -> dict[str, Any]:
    stored = {field: value for field, value in event.items() if field != "kind"}
    for field in _SHARED:
        if stored.get(field):
            stored[field] = _keep(state, stored[field])
    return stored


def read_event(state: State, stored: Mapping[str, Any]) -> Event:
    """An event's digest is taken of this form, so it covers what the keys lead to."""
    kind = stored["event"].rpartition(" ")[2]
    if "phase" not in stored or kind not in SHAPES:
        return cast(Event, {**stored, "kind": "other"})
    event = {**stored, "kind": kind}
    for field in _SHARED:
        if isinstance(key := event.get(field), str):
            event[field] = state["kept"].get(key)
    return cast(Event, event)


def store_files(state: State, files: Mapping[str, Change], earlier: Iterable[StoredFiles]) -> list[str]:
    """The keys of layers that add up to `files`: an earlier list and what differs from it, or one new layer."""
    below: list[str] = []
    top: Mapping[str, Change | None] = files
    for layers in earlier:
        if isinstance(layers, list):
            known = read_files(state, layers)
            different = {
                path: files.get(path) for path in {*files, *known} if files.get(path) != known.get(path)
            }
            if len(different) < len(top):
                below, top = layers, different
    layer = {path: change and _row(change) for path, change in sorted(top.items())}
    return [*below, _keep(state, layer)] if layer else below


def read_files(state: State, stored: StoredFiles) -> Files:
    """Only this reads a list of files, so that the hook does not pay for a long one."""
    if isinstance(stored, dict):
        rows = {p: [c["before"], c["after"], kept_text(state, c.get("patch"))] for p, c in stored.items()}
    else:
        rows = {path: row for key in stored for path, row in _layer(state, key).items()}
    return {path: _change(*row) for path, row in sorted(rows.items()) if row}


def _keep(state: State, value: object) -> str:
    state["kept"][_key(value)] = value
    return _key(value)


def _key(value: object) -> str:
    return digest.of_data(value)[:32]


def _layer(state: State, key: str) -> dict[str, Any]:
    layer = state["kept"].get(key)
    if not isinstance(layer, dict) or _key(layer) != key or not all(map(_is_row, layer.values())):
        message = f"A list of files in the state of task {state['id']} was changed or taken out."
        raise ArcError("damaged_state", message, "Restore the state from a commit that has it whole.")
    return layer


def _is_row(row: object) -> bool:
    if not isinstance(row, list):
        return row is None
    return len(row) == 3 and all(part is None or isinstance(part, str) for part in row)


def _row(change: Change) -> list[str | None]:
    return [change["before"], change["after"], change.get("patch")]


def _change(before: str | None, after: str | None, patch: str | None) -> Change:
    change: Change = {"before": before, "after": after}
    if patch:
        change["patch"] = patch
    return change


def step_digest(step: Step) -> str:
    """A step stays done for as long as this stays the same."""
    return digest.of_data([step["text"], sorted(step["files"])])[:16]


def only_adds_files(old: Plan, new: Plan, old_text: str | None, new_text: str | None) -> bool:
    """Is `new` the same plan, word for word, but for more files in its steps or its docs?"""
    if old_text is None or new_text is None or _prose(old_text) != _prose(new_text):
        return False
    if _without_files(old) != _without_files(new) or not added_files(old, new):
        return False
    lists = [(a["files"], b["files"]) for a, b in zip(old["steps"], new["steps"], strict=True)]
    return all(_includes(more, fewer) for fewer, more in [*lists, (old["docs"], new["docs"])])


def added_files(old: Plan, new: Plan) -> list[str]:
    had = {step["id"]: set(step["files"]) for step in old["steps"]}
    added = [file for step in new["steps"] for file in step["files"] if file not in had.get(step["id"], ())]
    return list(dict.fromkeys([*added, *(file for file in new["docs"] if file not in old["docs"])]))


def _includes(more: list[str], fewer: list[str]) -> bool:
    covers = Patterns(more)
    return all(file in more or ("*" not in file and covers(file)) for file in fewer)


def _without_files(plan: Plan) -> object:
    return {**plan, "docs": [], "steps": [{**step, "files": []} for step in plan["steps"]]}


def _prose(text: str) -> list[str]:
    return re.split(r"(?m)^(?:---|\.\.\.)[ \t]*$", text, maxsplit=2)[-1].split()


class Replay:
    def __init__(self, state: State) -> None:
        self.state = state
        self.id = state["id"]
        self.phases = {phase["name"]: phase for phase in state["definition"]["phases"]}
        self.workflow_digest = digest.of_data(state["definition"])
        self.events = [read_event(state, stored) for stored in state["history"]]
        self.beginning: Initialized | None = None
        self.chain: list[Approval] = []
        """Every approval that was ever in force, in order. Each names the one before."""
        self.approvals: dict[str, Approval] = {}
        """Those in force now, by phase."""
        self.grant: Approval | None = None
        """The person's approval whose `through` is in force."""
        self.unattended: list[Approval] = []
        """The gates that were passed since a person last approved."""
        self.raised: list[tuple[str, Concern]] = []
        """The concerns that came up, each with its phase, since a person last decided."""
        self.then: Then | None = None
        self.submission: Drafted | None = None
        self.rejection: Rejected | None = None
        """It stands until that phase, or a later one, comes to its gate again."""
        self.runs: list[Run] = []
        self.dropped = False
        self._carried: StoredFiles = []
        self._marked: set[tuple[str, str]] = set()
        for event in self.events:
            self._replay(event)

    def append(self, event: Event) -> None:
        self.state["history"].append(store_event(self.state, event))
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
        return kept_text(self.state, event.get("artifact"))

    def is_granted(self, phase: str) -> bool:
        """May this gate pass with no person? The plan's never may, as it says which commands run."""
        if self.grant is None or phase == PLAN:
            return False
        through = self.grant["through"]
        reaches = (
            self.position(phase) <= self.position(through) if through in self.phases else through == DONE
        )
        return reaches and self.position(self.grant["phase"]) < self.position(phase)

    def person_saw(self, concern: Concern) -> bool:
        """A file out of scope is always news: once a person accepts it, it is no longer listed."""
        decided = (approval for approval in self.chain if approval["kind"] == "approved")
        return concern["code"] != "out_of_scope" and any(
            seen["text"] == concern["text"] and set(concern.get("about", [])) <= set(seen.get("about", []))
            for approval in decided
            for seen in approval.get("concerns", [])
        )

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
            self.submission = event
            self._answer_rejection(event["phase"])
            self.raised += [(event["phase"], concern) for concern in event.get("concerns", [])]
        elif event["kind"] == "rejected":
            self.submission, self.rejection, self.raised = None, event, []
            self.grant = self.then = None
        elif event["kind"] == "reopened":
            self._go_back(event["phase"], event["carried"])
            if "agent" not in event:
                self.grant = self.then = None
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
        self._answer_rejection(approval["phase"])
        if approval["kind"] == "passed":
            self.unattended.append(approval)
            self.raised += [(approval["phase"], concern) for concern in approval.get("concerns", [])]
        else:
            self.unattended, self.raised = [], []
            self.then = approval.get("then", self.then)
        # The plan that a follow-up inherits brings the amended task's grant with it.
        if "through" in approval and (approval["kind"] == "approved" or self.chain == [approval]):
            self.grant = approval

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
        self.submission = None
        self._carried = carried

    def _answer_rejection(self, phase: str) -> None:
        if self.rejection and self.position(phase) >= self.position(self.rejection["phase"]):
            self.rejection = None


def has_artifact(phase: Phase) -> bool:
    return bool(phase["template"])


def is_review(phase: Phase) -> bool:
    return "verdicts" in phase["requires"] or phase.get("review", False)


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
    def answers(self) -> list[Answer]:
        """The person's latest answer to each choice that the approved plan still has."""
        return self.answers_to(self.plan.get("choices", [])) if self.plan else []

    def answers_to(self, choices: Iterable[Choice]) -> list[Answer]:
        given = [
            (choice, answer)
            for approval in self.chain
            for choice in (approval["plan"].get("choices", []) if "plan" in approval else [])
            for answer in approval.get("answers", [])
            if answer["id"] == choice["id"]
        ]
        latest = {choice["id"]: answer for choice in choices for asked, answer in given if asked == choice}
        return list(latest.values())

    @property
    def remarks(self) -> list[str]:
        return [remark for approval in self.chain for remark in approval.get("remarks", [])]

    @property
    def to_follow(self) -> dict[str, str]:
        """What a review must account for, by id: the answers, and the remarks as R1, R2 and so on."""
        answers = {answer["id"]: f"{answer['ask']} {answer['answer']}" for answer in self.answers}
        return answers | {f"R{number}": remark for number, remark in enumerate(self.remarks, 1)}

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

    @property
    def own_files(self) -> list[str]:
        """Those in .arc/ that are committed with a finished task."""
        artifacts = self.state["artifacts"].values()
        return [f".arc/states/{self.id}.state.json", *artifacts, self.record_path, ".arc/.gitattributes"]

    def files(self, event: Approval | Drafted) -> Files:
        return self._read_files(event.get("files", []))

    def store_files(self, files: Mapping[str, Change]) -> list[str]:
        """For an event that is about to be recorded."""
        with_files = [e for e in self.events if e["kind"] == "drafted" or e["kind"] == "passed"]
        earlier = [event.get("files", []) for event in (*with_files[-1:], *self.chain[-1:])]
        return store_files(self.state, files, [*earlier, self._carried])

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
    def last_known(self) -> Files:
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
            self._files[key] = read_files(self.state, stored)
        return self._files[key]
