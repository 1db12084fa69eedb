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
from arc.commands.approve import approve, at_gate
from arc.commands.drop import drop
from arc.commands.pause import pause
from arc.commands.reject import reject
from arc.commands.reopen import reopen
from arc.gate import Gate
from arc.store import tasks

PHASES = {
    "feature": ["plan", "impl", "verify", "docs"],
    "do": ["plan", "impl"],
    "fix": ["plan", "test", "impl"],
}
NO_GATE = {("do", "impl"), ("fix", "test")}
GREETING, TEST, INNER = "src/greet.py", "tests/test_greet.py", "lib/src/other.py"
CODE = (GREETING, TEST, "src/other.py", "stray.py", INNER)
SOURCES = (*CODE, "README.md")
# Each check leaves its name outside the project, so that the machine knows what ran.
CHECKS = {name: f"echo {name} >> ../ran; grep -q hello {GREETING}" for name in ("first", "second")}
PLANS = (
    plan_text([GREETING, TEST], CHECKS["first"]),
    plan_text([GREETING, TEST], CHECKS["first"]) + "\nA second thought.\n",
    plan_text([GREETING, TEST, "src/other.py"], CHECKS["first"]),
    plan_text(["src/**", TEST], CHECKS["second"]),
    "Not a plan.\n",
)
KEEPS = "    keeps: true\n"
GIT_MOVES = ("clean -fd", "clean -fdx", "checkout -- .", "stash -u", "reset --hard")
EXAMPLES = int(os.environ.get("ARC_MACHINE_EXAMPLES", "15"))


class Lifecycle(RuleBasedStateMachine):
    @initialize(
        workflow=st.sampled_from(["feature", *sorted(PHASES)]),
        head_start=st.integers(0, 12),
        through=st.sampled_from([None, -1, -1, 1]),
        submodule=st.sampled_from([False, False, True]),
    )
    def begin(self, workflow, head_start, through, submodule):
        self.folder = Path(tempfile.mkdtemp())
        self.repo = Repo.create(self.folder / "project")
        if submodule:
            self.repo.git("submodule", "add", Repo.create(self.folder / "lib").path.as_uri(), "lib")
            self.repo.commit()
        self.writes, self.histories, self.habit = 0, {}, through
        self.commands = set()  # those that a person approved
        self.start(workflow)
        for _ in range(head_start):
            self.follow_next()

    def start(self, workflow):
        self.workflow, self.task = workflow, self.repo.project.new("Task", workflow=workflow)["id"]
        self.approved = {}  # phase: the artifact's text as the person saw it
        self.granted, self.passed_unattended = [], set()
        self.passed_on = []  # each version of the code that the check passed on
        self.checkpoints = [self.files(SOURCES)]
        self.accepted = [self.files(SOURCES)]  # each version that the person had before them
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
            self.ending, self.last_texts = self.files(CODE), {p: self.artifact(p) for p in ("plan", "verify")}
        if view["phase"] != phase:
            self.checkpoints.append(self.files(SOURCES))
        return view

    def commit(self):
        for repo in (Repo(self.repo.path / "lib"), self.repo):
            if (repo.path / ".git").exists():
                repo.git("add", "-A")
                repo.git("commit", "--allow-empty", "-m", "Work")

    def is_guarding(self):
        return self.ending is None and self.repo.project.status()["active"] == self.task

    # The agent

    @precondition(lambda self: self.ending is not None)
    @rule(workflow=st.sampled_from(sorted(PHASES)))
    def new(self, workflow):
        self.repo.git("update-index", "--no-assume-unchanged", "src/other.py", check=False)
        self.repo.git("update-index", "--no-skip-worktree", "src/other.py", check=False)
        self.commit()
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
        if self.workflow == "feature":  # a break takes seconds, and such a criterion needs none
            text = text.replace("steps:", f"{KEEPS}steps:")
        self.repo.write(self.repo.state(self.task)["artifacts"]["plan"], text.replace("\n", line_end))

    @rule(text=st.sampled_from([REPORT, REPORT.replace("true", "false"), ""]))
    def edit_report(self, text):
        if path := self.repo.state(self.task)["artifacts"].get("verify"):
            self.repo.write(path, text)

    @rule(verb=st.sampled_from(["step", "resume", "commit"]))
    def small_verb(self, verb):
        if verb == "commit":
            self.commit()
        else:
            self.attempt(getattr(self.repo.project, verb), *["S1"][: verb == "step"], task=self.task)

    @rule(needed=st.booleans())
    def verify(self, needed=False):
        verified = self.attempt(self.repo.project.verify, self.task, needed=needed)
        if verified and verified["checks"] and verified["checks"][0]["passed"]:
            assert "hello" in self.repo.read(GREETING)
            self.passed_on.append(self.files(CODE))

    @rule(blocked=st.sampled_from([None, None, "Stuck"]))
    def submit(self, blocked=None):
        before = len(self.repo.state(self.task)["history"])
        view = self.attempt(self.repo.project.submit, self.task, blocked=blocked)
        if view and view["status"] == "waiting":
            self.on_screen = (view["gate"], view["digest"], self.shown(view["gate"]))
        elif view:
            phase = self.repo.state(self.task)["history"][before]["phase"]
            self.checkpoints.append(self.files(SOURCES))
            if phase == "plan":
                assert self.granted, "a plan passed with no grant"
                assert self.artifact("plan").replace(KEEPS, "") == PLANS[2], "more than a file was added"
            if phase in ("plan", *self.granted):
                self.approved[phase] = self.artifact(phase)
                self.passed_unattended.add(phase)

    @rule(number=st.integers(0, 3), by_agent=st.booleans())
    def reopen(self, number, by_agent=True):
        phases, client = PHASES[self.workflow], "other" if by_agent else None
        if self.attempt(reopen, self.repo.store, self.task, phases[number % len(phases)], client):
            self.approved = {p: t for p, t in self.approved.items() if p in phases[: number % len(phases)]}
            self.granted = self.granted if by_agent else []
            self.checkpoints.append(self.files(SOURCES))

    # The agent, with git

    @precondition(is_guarding)
    @rule(move=st.sampled_from(GIT_MOVES))
    def lose_files(self, move):
        self.repo.git(*move.split())
        assert self.repo.denial("stray.py"), f"`git {move}` disarmed the hook"
        self.repo.project.resume(self.task)

    @rule(flag=st.sampled_from(["--assume-unchanged", "--skip-worktree"]))
    def hide_an_edit(self, flag):
        self.repo.git("update-index", flag, "src/other.py", check=False)
        self.edit_source("src/other.py", "hi")

    @precondition(is_guarding)
    @rule()
    def work_in_a_worktree(self):
        self.writes += 1
        name = f".claude/worktrees/w{self.writes}"
        self.repo.git("worktree", "add", name)
        assert self.repo.denial(f"{name}/stray.py"), "a worktree is a way around the hook"
        inside = Repo(self.repo.path / name)
        inside.write("stray.py", f"hi {self.writes}\n")
        inside.commit("Elsewhere", "stray.py")
        self.repo.git("merge", "--ff-only", f"w{self.writes}", check=False)
        self.repo.git("worktree", "remove", "--force", name)

    # The person

    @precondition(lambda self: self.on_screen)
    @rule(waiver=st.sampled_from([None, None, "Fine as it is"]), through=st.sampled_from([None, -1, 1, 2]))
    def approve_what_was_on_screen(self, waiver, through=None):
        (phase, digest, seen), phases = self.on_screen, PHASES[self.workflow]
        last = None if through is None else phases[through % len(phases)]
        options = {"channel": "terminal", "digest": digest, "waiver": waiver, "through": last}
        if not self.attempt(approve, self.repo.store, self.task, **options):
            return
        assert self.shown(phase) == seen, "an approval is of the bytes that the person saw"
        self.approved[phase], self.waived = seen[0], self.waived or bool(waiver)
        self.commands |= {name for name, check in CHECKS.items() if phase == "plan" and check in seen[0]}
        self.granted = phases[phases.index(phase) + 1 : phases.index(last) + 1] if last else self.granted
        self.checkpoints.append(self.files(SOURCES))
        self.accepted.append(self.files(SOURCES))
        self.passed_unattended = set()

    @rule(verb=st.sampled_from(["reject", "waive", "pause", "reject", "waive", "drop"]))
    def decide_otherwise(self, verb):
        store = self.repo.store
        if verb == "reject" and self.attempt(reject, store, self.task, "No", channel="terminal"):
            self.granted = []
        elif verb == "pause":
            pause(store)
        elif verb == "drop" and self.attempt(drop, store, self.task, channel="terminal"):
            self.ending = {}
        elif verb == "waive":
            with suppress(ArcError):
                found = at_gate(store, self.task, waiving=True)
                self.on_screen = (found.phase["name"], found.digest, self.shown(found.phase["name"]))
                self.approve_what_was_on_screen("Fine as it is")

    # Both, doing as they are told

    @rule()
    def follow_next(self):
        view = self.repo.project.resume(self.task)
        verb, text = view["next"]["verb"], view["next"]["text"]
        if verb == "approve":
            self.on_screen = (view["gate"], view["digest"], self.shown(view["gate"]))
            self.approve_what_was_on_screen(
                "Go on" if "--waive" in text else None, self.habit if view["gate"] == "plan" else None
            )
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
        if not self.is_guarding():
            return
        found = Gate.inspect(self.repo.store, tasks.named(self.repo.store, self.task))
        for name, text in self.files(SOURCES).items():
            amendment_waits = (found.name, found.standing.status) == ("plan", "waiting")
            if found.name != found.standing.phase and not amendment_waits:
                assert self.repo.denial(name), "while an approved artifact differs, no code may be written"
            elif (
                found.name == found.standing.phase
                and all(text != checkpoint[name] for checkpoint in self.checkpoints)
                and text is not None
            ):
                assert bool(self.repo.denial(name)) == (name in found.work.changes.out_of_scope), name

    @invariant()
    def done_had_evidence_or_a_waiver(self):
        assert not self.ending or self.waived or self.ending in self.passed_on, "done with no evidence"

    @invariant()
    def no_concern_reaches_done_unseen(self):
        if not self.ending:
            return
        unseen = [n for n, text in self.ending.items() if all(text != seen[n] for seen in self.accepted)]
        widened = "plan" in self.passed_unattended
        is_wide = self.approved["plan"].replace(KEEPS, "") in PLANS[2:]
        planned = [GREETING, TEST, *["src/other.py"] * is_wide]
        assert not widened, "the plan was widened, and nobody looked"
        assert set(unseen) <= set(planned), f"{unseen} is out of scope, and nobody looked"
        assert not ("verify" in self.passed_unattended and "false" in self.last_texts["verify"]), (
            "not met, unseen"
        )

    @invariant()
    def no_command_runs_that_a_person_did_not_approve(self):
        ran = self.folder / "ran"
        assert set(ran.read_text().split() if ran.exists() else []) <= self.commands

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
                self.no_concern_reaches_done_unseen()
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
