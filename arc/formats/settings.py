"""The project's config and its workflows. The built-in workflows are read by this code too."""

from collections.abc import Callable
from typing import Annotated, Literal, cast

from pydantic import AfterValidator, Field

from arc.formats import AnyCase, Document, OneOrMore, Texts, Written, refusal
from arc.formats.paths import clean_pattern
from arc.rules.requirements import OF_CODE, OF_PLAN, OF_REVIEW
from arc.rules.scope import KEYWORDS
from arc.rules.shapes import CONFIG_PATH, DEFAULTS, PLAN, Config, Workflow
from arc.rules.text import suggestion

_REQUIREMENTS = [*OF_PLAN, *OF_REVIEW, *OF_CODE]

Names = Annotated[list[Annotated[str, AnyCase]], OneOrMore]
PatternList = Annotated[list[Annotated[str, AfterValidator(clean_pattern)]], OneOrMore]


class ConfigFile(Written):
    """A project's settings for Arc: .arc/config.yaml."""

    mode: Annotated[Literal["solo", "team"], AnyCase] = DEFAULTS["mode"]
    """With `team`, each approval is signed with the person's SSH key."""
    language: Annotated[Literal["en", "ko"], AnyCase] = DEFAULTS["language"]
    """The language of templates and headings. Plans in either are valid."""
    principles: Texts = DEFAULTS["principles"]
    """What every plan must answer to, under `## Principles`."""
    checks: Texts = DEFAULTS["checks"]
    """Commands that every task must pass, beside its own."""
    check_timeout: float = Field(default=DEFAULTS["check_timeout"], gt=0, le=86_400)
    """Seconds that one check may take."""
    formatters: Texts = DEFAULTS["formatters"]
    """Commands that run before the checks, and may rewrite files in scope."""
    promise_seconds: float = Field(default=DEFAULTS["promise_seconds"], ge=0)
    """Seconds that the promises which a task inherits may take together."""
    lenses: Texts = DEFAULTS["lenses"]
    """The sides from which verify looks."""
    always_in_scope: PatternList = DEFAULTS["always_in_scope"]
    """Paths that any task may change once its plan is approved."""
    test_files: PatternList = DEFAULTS["test_files"]
    """Which files are tests."""
    require_task: bool = DEFAULTS["require_task"]
    """Whether the hook denies edits when no task is taken up."""
    script_approvals: bool = DEFAULTS["script_approvals"]
    """Whether a script may approve. It counts only as committed."""
    exempt: PatternList = DEFAULTS["exempt"]
    """Paths that `arc check` lets change with no task."""
    approvers: dict[str, Texts] = DEFAULTS["approvers"]
    """In team mode: for a phase, the signers who may approve it. Any signer may approve a phase not listed."""
    author_may_approve: bool = DEFAULTS["author_may_approve"]
    """In team mode: whether the person who started a task may approve it."""
    approve_through: bool = DEFAULTS["approve_through"]
    """In team mode: whether a person may approve later gates ahead, with --through."""


class PhaseEntry(Written):
    name: Annotated[str, Field(pattern=r"^\w[\w-]{0,31}$"), AnyCase]
    sections: Texts = Field(default=[])
    """The headings that the phase's artifact must have, filled in."""
    template: str | None = Field(default=None, pattern=r"^\w[\w.-]*$")
    """A file in .arc/templates/, or a built-in one. Left out, the artifact is laid out from `sections`."""
    writes: PatternList = Field(default=[])
    """What may be written: `steps`, `tests`, `code`, `docs`, `doc-comments`, or patterns from the project's root."""
    requires: Names = Field(default=[], json_schema_extra={"items": {"enum": [*_REQUIREMENTS]}})
    """What `submit` insists on."""
    gate: bool = True
    """Whether a person must approve."""
    review: bool = False
    """Whether the phase ends in a review, as `verdicts` asks for, that may be left out."""
    baseline: bool = False
    """Whether the phase begins with one run of the checks."""
    skill: Annotated[Literal["plan", "impl", "verify", "docs", "do"] | None, AnyCase] = None
    """The skill that carries the phase. By default the one of its name; else plan, or after the plan impl."""
    guidance: str = Field(default="", max_length=1000)
    """A few lines for the model, given in this phase only."""


class WorkflowFile(Written):
    """An Arc workflow: .arc/workflows/NAME.yaml."""

    name: str | None = None
    """Optional, and only a label: a workflow goes by the name of its file."""
    description: str = ""
    phases: list[PhaseEntry] = Field(max_length=20)


def read_config(text: str, phases: Callable[[], list[str]] | None = None) -> Config:
    """`phases` gives the names that `approvers` may use."""
    document = Document(text)
    parsed = document.read(ConfigFile)
    known = phases() if phases and parsed and parsed.approvers else []
    for name in parsed.approvers if parsed and known else ():
        if name not in known:
            document.report(
                ("approvers", name), f"No workflow has a phase `{name}`. {suggestion(name, known)}"
            )
    if parsed is None or document.problems:
        raise refusal("invalid_config", CONFIG_PATH, document.problems, "A person must mend the file.")
    return cast(Config, parsed.model_dump())


def read_workflow(text: str, path: str) -> Workflow:
    document = Document(text)
    parsed = document.read(WorkflowFile)
    if parsed:
        _check_order(document, parsed.phases)
    if parsed is None or document.problems:
        hint = "Mend the file. `arc workflow eject feature` writes a valid one to start from."
        raise refusal("invalid_workflow", path, document.problems, hint)
    unset = {i: {"review"} for i, phase in enumerate(parsed.phases) if not phase.review}
    return cast(Workflow, parsed.model_dump(exclude={"name": True, "phases": unset}))


def _check_order(document: Document, phases: list[PhaseEntry]) -> None:
    names = [phase.name for phase in phases]
    if PLAN not in names:
        document.report(("phases",), "One phase must be named `plan`: it says which files may change.")
        return
    for i, phase in enumerate(phases):
        after_plan = i > names.index(PLAN)
        phase.writes = [w.lower() if w.lower() in KEYWORDS else w for w in phase.writes]
        _fill_defaults(phase, after_plan)
        if phase.name in names[:i] or phase.name == "record":
            document.report(("phases", i), f"The name `{phase.name}` is taken. Choose another.")
        if phase.name == PLAN and (not phase.gate or phase.writes):
            document.report(("phases", i), "The plan must end in a gate, and may write nothing else.")
        for word in phase.writes:
            if (keyword := f"{word.lower()}s") in KEYWORDS:
                document.report(
                    ("phases", i, "writes"), f"Did you mean `{keyword}`? For a folder, write `{word}/`."
                )
        if after_plan and phase is phases[-1] and {"evidence", "failing_check"}.isdisjoint(phase.requires):
            phase.requires = [*phase.requires, "evidence"]  # no task ends on code that was not checked
        if phase.review and not after_plan:
            document.report(("phases", i, "review"), "Only a phase after `plan` can end in a review.")
        if not after_plan and set(phase.writes) & set(KEYWORDS):
            document.report(
                ("phases", i, "writes"), "Only a phase after `plan` can write what the plan names."
            )
        for name in phase.requires:
            if problem := _misplaced(name, phase, after_plan, phases[:i]):
                document.report(("phases", i, "requires"), problem)


def _fill_defaults(phase: PhaseEntry, after_plan: bool) -> None:
    if phase.name == PLAN:
        phase.template = phase.template or "plan.md.j2"
    elif phase.sections or phase.review or "verdicts" in phase.requires:
        phase.template = phase.template or "report.md.j2"
    if phase.skill is None:
        by_name = phase.name if phase.name in ("impl", "verify", "docs") else "impl"
        phase.skill = cast(Literal["impl"], by_name) if after_plan else "plan"


def _misplaced(name: str, phase: PhaseEntry, after_plan: bool, earlier: list[PhaseEntry]) -> str | None:
    if name not in _REQUIREMENTS:
        return f"Unknown requirement `{name}`. {suggestion(name, _REQUIREMENTS)}"
    if name in OF_PLAN:
        return None if phase.name == PLAN else f"Only the `plan` phase can require `{name}`."
    if name == "same_tests" and not any("failing_check" in other.requires for other in earlier):
        return "`same_tests` needs an earlier phase that requires `failing_check`."
    return None if after_plan else f"Only a phase after `plan` can require `{name}`."
