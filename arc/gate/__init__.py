"""A task at its next gate. `status` asks here too, so each fact is gathered only when it is wanted."""

from functools import cached_property
from typing import TYPE_CHECKING

from arc.changes.work import Work
from arc.checks import break_in_place, running_check
from arc.rules import digest
from arc.rules.concerns import Concerns, concerns_at
from arc.rules.errors import ArcError
from arc.rules.evidence import Evidence, breaks_to_try, evidence_now, review_approved, trials_now
from arc.rules.requirements import Unmet, coding_phase, unmet, with_work
from arc.rules.scope import COMMENTS, Scope
from arc.rules.shapes import DONE, PLAN, Choice, Promise, Review, Rules, Trial
from arc.rules.standing import Standing, judges_code, standing_of
from arc.rules.task import Task, only_adds_files
from arc.rules.text import some
from arc.store import Store, tasks
from arc.store.settings import load_config, rules_for

if TYPE_CHECKING:
    from arc.gate.artifacts import Reading


class Gate:
    def __init__(self, store: Store, task: Task, work: Work | None = None) -> None:
        self.store, self.task, self.work = store, task, work or Work(store, task)
        self._glance = tasks.glance(store, task)
        self.phase = self._glance.gate
        self.name = self.phase["name"]
        self.judges_code = judges_code(task, self.phase)

    @classmethod
    def inspect(cls, store: Store, task: Task, work: Work | None = None) -> "Gate":
        """For a submission or a decision: its digest names the very bytes that were parsed and will be shown."""
        gate = cls(store, tasks.require_open(task), work)
        if gate.work.tree.git and (unfinished := gate.work.tree.git.unfinished()):
            raise ArcError(
                "git_busy", f"A {unfinished} is in progress.", "Finish or abort it, then try again."
            )
        if command := running_check(store, task.id):
            message = f"The checks of task {task.id} are running: {command}"
            raise ArcError("checks_running", message, "Wait for them: `verify --needed` joins that run.")
        if break_in_place(store):
            raise ArcError(
                "checks_running", "A break is being tried in this checkout.", "Try again in a moment."
            )
        artifacts = {**gate._glance.artifacts, gate.name: gate.reading.digest}
        gate._glance = gate._glance._replace(artifacts=artifacts)
        return gate

    @cached_property
    def standing(self) -> Standing:
        standing = standing_of(self.task, self._glance.artifacts, self._glance.waits_for)
        return with_work(standing, self.task, self.work)

    @cached_property
    def reading(self) -> "Reading":
        from arc.gate import artifacts  # it loads the parsers

        return artifacts.read(self.store, self.task, self.phase)

    @cached_property
    def rules(self) -> Rules:
        return rules_for(self.store, self.task)

    @cached_property
    def widens(self) -> bool:
        """Is this an amendment that only adds files?"""
        old, new = self.task.plan, self.reading.plan
        return bool(
            old and new and only_adds_files(old, new, self.task.approved_text(PLAN), self.reading.text)
        )

    @cached_property
    def inherited(self) -> tuple[list[Promise], list[str]]:
        """The promises that will run, and the names of those left out. They are fixed when the plan is submitted."""
        task = self.task
        if self.name != PLAN:
            return task.promises, task.promises_left_out
        if task.submission and self.standing.status == "waiting":
            return task.submission.get("promises", []), task.submission.get("promises_left_out", [])
        if not self.reading.plan:
            return [], []

        from arc.history.promises import Promises

        promises, left_out = Promises(self.store).inherited_by(task, self.reading.plan, self.rules)
        if task.grant and self.widens:  # nobody is there to approve another command
            known = {promise["check"] for promise in task.promises}
            return task.promises, [*(p["name"] for p in promises if p["check"] not in known), *left_out]
        return promises, left_out

    @property
    def promises(self) -> list[Promise]:
        return self.inherited[0]

    @cached_property
    def evidence(self) -> list[Evidence]:
        return evidence_now(self.task, self.work)

    @property
    def has_review(self) -> bool:
        is_there = self.phase.get("review", False) and self.name in self.task.state["artifacts"]
        return "verdicts" in self.phase["requires"] or (is_there and self.reading.review is not None)

    @cached_property
    def review(self) -> Review | None:
        """This phase's own, or else the one that an earlier gate passed."""
        if self.has_review:
            return self.reading.review
        return None if self.name == PLAN else review_approved(self.task)[0]

    @cached_property
    def trials(self) -> list[Trial] | None:
        if self.has_review and self.review:
            return trials_now(self.task, self.work, self.reading.breaks)
        return review_approved(self.task)[1]

    @cached_property
    def concerns(self) -> Concerns:
        evidence = self.evidence if self.judges_code else None
        return concerns_at(self.task, self.phase, self.work, evidence, self.review, self.trials)

    @cached_property
    def unmet(self) -> list[Unmet]:
        if not self.judges_code:
            return []
        found = list(unmet(self.task, self.phase, self.work))
        if self.has_review and (untried := breaks_to_try(self.task, self.work, self.reading.breaks)):
            cause = f"The break of {some(list(untried))} has not been tried on this code."
            found.append(Unmet("no_evidence", cause, "verify", "Run `verify --needed`."))
        return [*found, self.beyond_comments] if self.beyond_comments else found

    @cached_property
    def beyond_comments(self) -> Unmet | None:
        writes = self.phase["writes"]
        if COMMENTS not in writes or "steps" in writes or not (edited := self._code_edited()):
            return None
        cause = f"Here only comments may change in the steps' files, and more has in {some(edited)}."
        return Unmet("stale", cause, "reopen", f"Undo that, or `reopen {coding_phase(self.task)}`.")

    def _code_edited(self) -> list[str]:
        """The steps' files that differ in more than comments from what the last gate passed."""
        task, changes, tree = self.task, self.work.changes, self.work.tree
        others = Scope.of(
            {**self.phase, "writes": [w for w in self.phase["writes"] if w != COMMENTS]},
            task.plan,
            task.rules,
        )
        passed = {path: change["before"] for path, change in changes.files.items()}
        passed |= {path: change["after"] for path, change in task.accepted.items()}
        edited = [
            p for p in passed.keys() - set(changes.approved) if task.scope.allows(p) and not others.allows(p)
        ]
        versions = {path: (passed[path], tree.files.get(path)) for path in sorted(edited)}
        return [
            p
            for p, sides in versions.items()
            if not _differ_in_comments(p, *(tree.read(p, side) for side in sides))
        ]

    def refusal(self) -> ArcError | None:
        """Why this cannot be submitted, with every problem at once."""
        causes = [problem.cause for problem in self.unmet]
        remedies = list(dict.fromkeys(problem.remedy for problem in self.unmet))
        if error := self.reading.error:
            return ArcError(
                error.code, "\n".join([*causes, error.message]), " ".join([*remedies, error.hint])
            )
        return ArcError(self.unmet[0].code, " ".join(causes), " ".join(remedies)) if self.unmet else None

    @cached_property
    def digest(self) -> str:
        """The name of all that a person decides on."""
        task, changes = self.task, self.work.changes
        shown = changes.files if self.judges_code else changes.out_of_scope
        return digest.of_data(
            {
                "task": [task.id, task.workflow_digest, self.name, task.previous, self.rules, self.promises],
                "artifact": self._glance.artifacts.get(self.name),
                "files": {path: changes.files[path]["after"] for path in shown if path in changes.files},
                "out_of_scope": changes.out_of_scope,
                "code": self.work.own_fingerprint if self.judges_code else None,
                "concerns": self.concerns.every,
            }
        )

    @cached_property
    def may_grant(self) -> bool:
        """Not before the plan, which says what will run."""
        settings = load_config(self.store)
        is_off = settings["mode"] == "team" and not settings["approve_through"]
        return not is_off and self.task.position(self.name) >= self.task.position(PLAN)

    @property
    def later_phases(self) -> list[str]:
        return list(self.task.phases)[self.task.position(self.name) + 1 :]

    @property
    def worth_granting(self) -> list[str]:
        """The grant to offer, if one would save the person a gate."""
        waiting = [
            name
            for name in self.later_phases
            if self.task.phases[name]["gate"] and not self.task.is_granted(name)
        ]
        return [DONE] if self.may_grant and waiting else []

    @cached_property
    def choices(self) -> list[Choice]:
        """Those that this approval answers. An amendment asks only what is new."""
        asked = self.reading.plan.get("choices", []) if self.reading.plan else []
        answered = {answer["id"] for answer in self.task.answers_to(asked)}
        return [choice for choice in asked if choice["id"] not in answered]


def _differ_in_comments(path: str, old: bytes | None, new: bytes | None) -> bool:
    """And in nothing else. In a language that Pygments does not know, any change is one of code."""
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Comment, String

    lexer = find_lexer_class_for_filename(path)
    if old is None or new is None or lexer is None:
        return False

    def code(content: bytes) -> list[str]:
        tokens = lexer().get_tokens(content.decode(errors="replace"))
        prose = (Comment, Comment.Single, Comment.Multiline, Comment.Special, String.Doc)
        bare = "".join("\n" * text.count("\n") if kind in prose else text for kind, text in tokens)
        return [line.rstrip() for line in bare.split("\n") if line.strip()]  # indentation can be code

    return code(old) == code(new)
