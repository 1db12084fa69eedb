"""An agent does anything in any order, a person sometimes decides, and the gates hold in every state.

The machine keeps its own account of what the person saw and what the checks passed on, from the files alone.
benchmarks/broken_rules.py breaks each rule in turn, to show that it can fail.
"""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from scratch import REPORT, Repo, plan_text

from arc import ArcError
from arc.gate.gate import Gate
from arc.storage import tasks
from arc.verbs import decisions

PHASES = {
    "feature": ["plan", "impl", "verify", "docs"],
    "do": ["plan", "impl"],
    "fix": ["plan", "test", "impl"],
}
NO_GATE = {("do", "impl"), ("fix", "test")}
GREETING, TEST = "src/greet.py", "tests/test_greet.py"
CODE = (GREETING, TEST, "src/other.py", "stray.py")
SOURCES = (*CODE, "README.md")
CHECK = f"grep -q hello {GREETING}"
PLANS = (
    plan_text([GREETING, TEST], CHECK),
    plan_text([GREETING, TEST], CHECK) + "\nA second thought.\n",
    plan_text(["src/**", TEST], CHECK),
    "Not a plan.\n",
)
EXAMPLES = int(os.environ.get("ARC_MACHINE_EXAMPLES", "15"))


class Lifecycle(RuleBasedStateMachine):
    @initialize(workflow=st.sampled_from(sorted(PHASES)), head_start=st.integers(0, 12))
    def begin(self, workflow, head_start):
        self.folder = Path(tempfile.mkdtemp())
        self.repo = Repo.create(self.folder / "project")
        self.writes, self.histories = 0, {}
        self.start(workflow)
        for _ in range(head_start):
            self.follow_next()

    def start(self, workflow):
        self.workflow, self.task = workflow, self.repo.project.new("Task", workflow=workflow)["id"]
        self.approved = {}  # phase: the artifact's text as the person saw it
        self.passed_on = []  # each version of the code that the check passed on
        self.checkpoints = [self.files(SOURCES)]
        self.on_screen, self.waived, self.ending = None, False, None

    # What is there

    def files(self, names):
        return {name: self.repo.read(name) if (self.repo.path / name).exists() else None for name in names}

    def artifact(self, phase):
        path = self.repo.state(self.task)["artifacts"].get(phase)
        return path and self.files([path])[path]

    def shown(self, phase):
        return self.artifact(phase), None if phase == "plan" else self.files(CODE)

    def attempt(self, verb, *arguments, **options):
        phase = self.repo.state(self.task)["phase"]
        try:
            view = verb(*arguments, **options)
        except ArcError as error:
            assert error.hint, "a refusal says what to do next"
            return None
        if view["status"] == "done" and self.ending is None:
            self.ending = self.files(CODE)
        if view["phase"] != phase:
            self.checkpoints.append(self.files(SOURCES))
        return view

    # The agent

    @precondition(lambda self: self.ending is not None)
    @rule(workflow=st.sampled_from(sorted(PHASES)))
    def new(self, workflow):
        self.repo.git("add", "-A")
        self.repo.git("commit", "--allow-empty", "-m", "Done")
        self.start(workflow)

    @rule(name=st.sampled_from(SOURCES), word=st.sampled_from(["hello", "hi", None]))
    def edit_source(self, name, word):
        self.writes += 1
        if word:
            self.repo.write(name, f"{word} {self.writes}\n")
        else:
            (self.repo.path / name).unlink(missing_ok=True)

    @rule(text=st.sampled_from(PLANS), line_end=st.sampled_from(["\n", "\r\n"]))
    def edit_plan(self, text, line_end):
        self.repo.write(self.repo.state(self.task)["artifacts"]["plan"], text.replace("\n", line_end))

    @rule(text=st.sampled_from([REPORT, REPORT.replace("true", "false"), ""]))
    def edit_report(self, text):
        if path := self.repo.state(self.task)["artifacts"].get("verify"):
            self.repo.write(path, text)

    @rule(verb=st.sampled_from(["step", "resume", "commit"]))
    def small_verb(self, verb):
        if verb == "commit":
            self.repo.git("add", "-A")
            self.repo.git("commit", "--allow-empty", "-m", "Work")
        else:
            self.attempt(getattr(self.repo.project, verb), *["S1"][: verb == "step"], task=self.task)

    @rule()
    def verify(self):
        if self.attempt(self.repo.project.verify, self.task):
            assert "hello" in self.repo.read(GREETING)
            self.passed_on.append(self.files(CODE))

    @rule()
    def submit(self):
        view = self.attempt(self.repo.project.submit, self.task)
        if view and view["status"] == "waiting":
            self.on_screen = (view["gate"], view["digest"], self.shown(view["gate"]))
        elif view:
            self.waived = False

    @rule(number=st.integers(0, 3))
    def reopen(self, number):
        phases = PHASES[self.workflow]
        if self.attempt(self.repo.project.reopen, phases[number % len(phases)], task=self.task):
            self.approved = {p: t for p, t in self.approved.items() if p in phases[: number % len(phases)]}
            self.checkpoints.append(self.files(SOURCES))

    # The person

    @precondition(lambda self: self.on_screen)
    @rule(waiver=st.sampled_from([None, None, "Fine as it is"]))
    def approve_what_was_on_screen(self, waiver):
        phase, digest, seen = self.on_screen
        store = self.repo.store
        if self.attempt(
            decisions.approve, store, self.task, channel="terminal", digest=digest, waiver=waiver
        ):
            assert self.shown(phase) == seen, "an approval is of the bytes that the person saw"
            self.approved[phase], self.waived = seen[0], bool(waiver)
            self.checkpoints.append(self.files(SOURCES))

    @rule(verb=st.sampled_from(["reject", "waive", "pause", "reject", "waive", "drop"]))
    def decide_otherwise(self, verb):
        store = self.repo.store
        if verb == "reject":
            self.attempt(decisions.reject, store, self.task, "No", channel="terminal")
        elif verb == "pause":
            decisions.pause(store)
        elif verb == "drop" and self.attempt(decisions.drop, store, self.task, channel="terminal"):
            self.ending = {}
        elif verb == "waive":
            with suppress(ArcError):
                found = decisions.at_gate(store, self.task, waiving=True)
                self.on_screen = (found.phase["name"], found.digest, self.shown(found.phase["name"]))
                self.approve_what_was_on_screen("Fine as it is")

    # Both, doing as they are told

    @rule()
    def follow_next(self):
        view = self.repo.project.resume(self.task)
        verb, text = view["next"]["verb"], view["next"]["text"]
        if verb == "approve":
            self.on_screen = (view["gate"], view["digest"], self.shown(view["gate"]))
            self.approve_what_was_on_screen(None)
        elif verb == "reopen":
            self.reopen(PHASES[self.workflow].index(text.split("`reopen ")[1].split("`")[0]))
        elif verb == "step":
            self.small_verb("step")
        elif verb == "verify":
            if "baseline" not in text:
                self.edit_source(GREETING, "hi" if view["phase"] == "test" else "hello")
            if view["phase"] == "test":
                self.edit_source(TEST, "hi")
            self.verify()
        elif verb == "submit":
            if "steps:" not in self.artifact("plan") or "FILL(" in self.artifact("plan"):
                self.edit_plan(PLANS[0], "\n")
            if "why: It" not in (self.artifact("verify") or ""):
                self.edit_report(REPORT)
            self.submit()

    # The rules

    @invariant()
    def no_phase_is_passed_without_a_persons_approval_of_those_bytes(self):
        view, phases = self.repo.view(self.task), PHASES[self.workflow]
        behind = phases if view["status"] == "done" else phases[: phases.index(view["phase"])]
        for phase in (phase for phase in behind if (self.workflow, phase) not in NO_GATE):
            assert phase in self.approved, f"{phase} was passed with no approval"
            if self.ending is None and self.artifact(phase) != self.approved[phase]:
                assert view["status"] == "stale" or view.get("gate") in behind, f"{phase} changed unnoticed"

    @invariant()
    def the_hook_and_the_gate_agree_on_scope(self):
        if self.ending is not None or self.repo.project.status()["active"] != self.task:
            return
        found = Gate.inspect(self.repo.store, tasks.named(self.repo.store, self.task))
        for name, text in self.files(SOURCES).items():
            if found.phase["name"] != found.standing.phase:
                assert self.repo.denial(name), "while an approved artifact differs, no code may be written"
            elif all(text != checkpoint[name] for checkpoint in self.checkpoints) and text is not None:
                assert bool(self.repo.denial(name)) == (name in found.code.changes.out_of_scope), name

    @invariant()
    def done_had_evidence_or_a_waiver(self):
        assert not self.ending or self.waived or self.ending in self.passed_on, "done with no evidence"

    @invariant()
    def history_only_grows(self):
        history, before = self.repo.state(self.task)["history"], self.histories.get(self.task, [])
        assert history[: len(before)] == before, "history was changed"
        self.histories[self.task] = history

    @invariant()
    def the_index_equals_one_rebuilt_from_the_states(self):
        stored, copy = json.loads(self.repo.read(".arc/index.json")), Repo(self.folder / "copy")
        shutil.rmtree(copy.path, ignore_errors=True)
        caches = shutil.ignore_patterns("index.json", "rows.json")
        shutil.copytree(self.repo.path / ".arc", copy.path / ".arc", ignore=caches)
        copy.project.status()
        assert stored == json.loads(copy.read(".arc/index.json")), "the index is behind"
        assert stored["tasks"][self.task]["phase"] == self.repo.state(self.task)["phase"]

    def teardown(self):
        """From wherever the run ended, doing as `next` says finishes the task with no further waiver."""
        if hasattr(self, "folder"):
            try:
                for _ in range(40):
                    if self.ending is None:
                        self.follow_next()
                assert self.ending is not None, f"no way onward from {self.repo.view(self.task)}"
                self.no_phase_is_passed_without_a_persons_approval_of_those_bytes()
                self.done_had_evidence_or_a_waiver()
            finally:
                shutil.rmtree(self.folder)


Lifecycle.TestCase.settings = settings(
    max_examples=EXAMPLES,
    stateful_step_count=25,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
TestGatesHold = seed(2026)(Lifecycle).TestCase
